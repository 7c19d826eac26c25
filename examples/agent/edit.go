package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

type editArgs struct {
	_       struct{} `tool:"edit_file" description:"Replace one piece of a text file. Read the file first."`
	Path    string   `json:"path"`
	OldText string   `json:"old_text" description:"The exact text to replace, which must stand once in the file" jsonschema:"minLength=1"`
	NewText string   `json:"new_text"`
}

// Edit need not know that the model read a sanitized text. The registry has already
// put the file's control tokens and terminal escapes back into the arguments.
func (f *files) Edit(a editArgs) (string, error) {
	text, err := f.readText(a.Path)
	if err != nil {
		return "", err
	}
	oldText := withLineEndsOf(text, a.OldText)
	newText := withLineEndsOf(text, a.NewText)

	before, after, found := strings.Cut(text, oldText)
	if !found {
		return "", fmt.Errorf("old_text is not in %s; read the file, and copy the text exactly, with its spaces and line ends", a.Path)
	}
	// Counting the matches would miss two that overlap.
	if strings.LastIndex(text, oldText) != len(before) {
		return "", fmt.Errorf("old_text stands more than once in %s; add the lines around it, so that it stands once", a.Path)
	}
	if err := f.save(a.Path, before+newText+after); err != nil {
		return "", err
	}
	return fmt.Sprintf("Edited %s at line %d.", a.Path, strings.Count(before, "\n")+1), nil
}

// withLineEndsOf gives a piece CRLF line ends if the file has no others, since models write LF.
func withLineEndsOf(file, piece string) string {
	crlf := strings.Count(file, "\r\n")
	if crlf == 0 || crlf < strings.Count(file, "\n") {
		return piece
	}
	return strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(piece)
}

type writeArgs struct {
	_    struct{} `tool:"write_file,destructive" description:"Create a file, or replace all that it holds."`
	Path string   `json:"path"`
	Text string   `json:"text"`
}

func (f *files) Write(a writeArgs) (string, error) {
	if err := f.root.MkdirAll(filepath.Dir(a.Path), 0o755); err != nil {
		return "", err
	}
	if err := f.save(a.Path, a.Text); err != nil {
		return "", err
	}
	return fmt.Sprintf("Wrote %d bytes to %s.", len(a.Text), a.Path), nil
}

type deleteArgs struct {
	_    struct{} `tool:"delete_file,destructive" description:"Delete a file."`
	Path string   `json:"path"`
}

func (f *files) Delete(a deleteArgs) (string, error) {
	if err := f.root.Remove(a.Path); err != nil {
		return "", err
	}
	f.changed.Store(true)
	return "Deleted " + a.Path + ".", nil
}

// save gives a file a new text and keeps its mode. It writes a draft and renames that,
// so that a failure leaves the old text whole.
func (f *files) save(name, text string) error {
	mode := fs.FileMode(0o644)
	info, err := f.root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist): // The file is new.
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is a folder or a link; give the path of a file", name)
	default:
		mode = info.Mode()
	}

	draftName := filepath.Join(filepath.Dir(name), ".draft-"+rand.Text())
	draft, err := f.root.OpenFile(draftName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer f.root.Remove(draftName) //nolint:errcheck // After the rename there is nothing to remove.
	_, err = draft.WriteString(text)
	err = errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close())
	if err != nil {
		return err
	}
	if err := f.root.Rename(draftName, name); err != nil {
		return err
	}
	f.changed.Store(true)
	return nil
}
