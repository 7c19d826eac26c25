package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

type listArgs struct {
	_   struct{} `tool:"list_files,readonly" description:"List the files under a folder, one on each line."`
	Dir string   `json:"dir" description:"The folder, relative to the workspace" jsonschema:"default=."`
}

func (f *files) List(ctx context.Context, a listArgs) (string, error) {
	var names []string
	err := f.walk(ctx, a.Dir, func(name string) error {
		names = append(names, name)
		return nil
	})
	return strings.Join(names, "\n"), err
}

type readArgs struct {
	_     struct{} `tool:"read_file,readonly" description:"Read lines of a text file."`
	Path  string   `json:"path"`
	From  int      `json:"from" description:"The first line to read" jsonschema:"minimum=1,default=1"`
	Lines int      `json:"lines" description:"How many lines to read" jsonschema:"minimum=1,maximum=200,default=50"`
}

func (f *files) Read(a readArgs) (string, error) {
	text, err := f.readText(a.Path)
	if err != nil {
		return "", err
	}
	lines := slices.Collect(strings.Lines(text))
	if a.From > max(len(lines), 1) {
		return "", fmt.Errorf("%s ends at line %d; read from an earlier line", a.Path, len(lines))
	}
	lines = lines[a.From-1:]
	if rest := len(lines) - a.Lines; rest > 0 {
		lines = append(lines[:a.Lines], fmt.Sprintf("(%d more lines, from line %d)", rest, a.From+a.Lines))
	}
	return strings.Join(lines, ""), nil
}

type searchArgs struct {
	_    struct{} `tool:"search,readonly" description:"Find the lines that hold a text, in all files. Read a file before you copy from it."`
	Text string   `json:"text" jsonschema:"minLength=1"`
}

func (f *files) Search(ctx context.Context, a searchArgs) (string, error) {
	var found []string
	err := f.walk(ctx, ".", func(name string) error {
		text, err := f.readText(name)
		if errors.Is(err, errNotText) {
			return nil
		}
		if err != nil {
			return err
		}
		for i, line := range strings.Split(text, "\n") {
			if strings.Contains(line, a.Text) {
				found = append(found, fmt.Sprintf("%s:%d: %s", name, i+1, strings.TrimSpace(line)))
			}
		}
		return nil
	})
	if found == nil && err == nil {
		return noMatch + a.Text, nil
	}
	return strings.Join(found, "\n"), err
}

const noMatch = "No line holds "

// walk visits each file under dir.
func (f *files) walk(ctx context.Context, dir string, visit func(name string) error) error {
	return fs.WalkDir(f.root.FS(), path.Clean(dir), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		return visit(name)
	})
}

var errNotText = errors.New("is not a text file")

func (f *files) readText(name string) (string, error) {
	data, err := f.root.ReadFile(name)
	if err != nil {
		return "", err
	}
	if slices.Contains(data, 0) {
		return "", fmt.Errorf("%s %w", name, errNotText)
	}
	return string(data), nil
}
