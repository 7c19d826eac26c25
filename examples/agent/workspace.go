package main

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
)

// The exported methods of files are the agent's tools. os.Root keeps every path inside the folder.
type files struct {
	root    *os.Root
	changed atomic.Bool
}

//go:embed sample
var sample embed.FS

// These limit what a copy takes of a folder.
const (
	maxFileBytes  = 1 << 20
	maxTotalBytes = 256 << 20
)

// copyFolder returns tools on a temporary copy of dir, or of the sample if dir is empty.
func copyFolder(dir string, show *transcript) (*files, error) {
	source, err := fs.Sub(sample, "sample")
	if err != nil {
		return nil, err
	}
	if dir != "" {
		original, err := os.OpenRoot(dir)
		if err != nil {
			return nil, err
		}
		defer original.Close() //nolint:errcheck // It was only read.
		source = original.FS()
	}

	temp, err := os.MkdirTemp("", "agent-")
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(temp)
	if err != nil {
		return nil, errors.Join(err, os.Remove(temp))
	}
	f := &files{root: root}
	leftOut, err := f.fill(source)
	if err != nil {
		f.finish(show, false)
		return nil, fmt.Errorf("copying %s: %w", dir, err)
	}
	show.note("Working on a temporary copy of %s.", cmp.Or(dir, "the sample folder"))
	if leftOut > 0 {
		show.note("Left out of it, as hidden, links, unreadable or over 1 MiB: %d.", leftOut)
	}
	return f, nil
}

// fill copies source into the folder, and counts what it leaves out.
func (f *files) fill(source fs.FS) (leftOut int, err error) {
	total := 0
	err = fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if name == "." {
			return err
		}
		// Hidden files hold keys and histories, which a remote model should not get.
		hidden := strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() && (hidden || err != nil) {
			leftOut++
			return fs.SkipDir
		}
		if entry.IsDir() {
			return f.root.Mkdir(name, 0o755)
		}
		data, mode, ok := readSmall(source, name, entry)
		if hidden || !ok {
			leftOut++
			return nil
		}
		total += len(data)
		if total > maxTotalBytes {
			return errors.New("it holds more than 256 MiB; give a smaller folder")
		}
		// The embedded sample is read-only, and a copy is there to be changed.
		return f.root.WriteFile(name, data, mode|0o600)
	})
	return leftOut, err
}

// readSmall reads a regular file that is within the limit.
func readSmall(source fs.FS, name string, entry fs.DirEntry) (data []byte, mode fs.FileMode, ok bool) {
	info, err := entry.Info()
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return nil, 0, false
	}
	data, err = fs.ReadFile(source, name)
	return data, info.Mode().Perm(), err == nil
}

// finish removes the copy, unless it has changes that are worth keeping.
func (f *files) finish(show *transcript, keepChanges bool) {
	err := f.root.Close()
	if keepChanges && f.changed.Load() {
		show.note("The changed copy is in %s.", f.root.Name())
		return
	}
	err = errors.Join(err, os.RemoveAll(f.root.Name()))
	if err != nil {
		show.note("The copy could not be removed: %v", err)
	}
}
