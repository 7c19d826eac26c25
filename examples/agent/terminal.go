package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/toolreg/toolreg"
)

// These limit how much of a call and of its result the transcript shows.
const (
	maxLines   = 5
	maxColumns = 100
)

// A transcript shows the conversation to a person.
type transcript struct {
	out        io.Writer
	lastStatus []string
}

func (t *transcript) note(format string, args ...any) {
	text := printable(fmt.Sprintf(format, args...))
	fmt.Fprintln(t.out, "#", strings.ReplaceAll(text, "\n", "\n# "))
}

// status shows the lines that the last status did not have.
func (t *transcript) status(lines []string) {
	for _, line := range lines {
		if !slices.Contains(t.lastStatus, line) {
			t.note("%s", line)
		}
	}
	t.lastStatus = lines
}

func (t *transcript) says(who, text string) {
	text = strings.TrimSpace(text)
	if text != "" {
		fmt.Fprintf(t.out, "\n%-6s %s\n", who+":", strings.ReplaceAll(printable(text), "\n", "\n       "))
	}
}

// question shows all of a call, since an approval covers all of it.
func (t *transcript) question(p *toolreg.Pending) {
	fmt.Fprintf(t.out, "  ? %s\n", printable(p.Call.Name+" "+p.Call.Args))
	fmt.Fprintf(t.out, "    (%s) Allow this? [y/N] ", printable(p.Reason))
}

func (t *transcript) batch(calls []toolreg.Call, results []toolreg.Result) {
	if len(calls) > 1 {
		fmt.Fprintf(t.out, "       (%d calls in one batch)\n", len(calls))
	}
	for i, res := range results {
		mark := "✓"
		if res.Err != nil {
			mark = "✗"
		}
		fmt.Fprintf(t.out, "  %s %s\n", mark, oneLine(calls[i].Name+" "+calls[i].Args))
		lines := strings.Split(strings.TrimRight(res.Text(), "\r\n"), "\n")
		for _, line := range lines[:min(len(lines), maxLines)] {
			fmt.Fprintln(t.out, "    │", oneLine(line))
		}
		if len(lines) > maxLines {
			fmt.Fprintf(t.out, "    │ … and %d more lines\n", len(lines)-maxLines)
		}
		for _, note := range res.Notes {
			fmt.Fprintln(t.out, "    ↳", printable(note))
		}
	}
}

func oneLine(text string) string {
	text = printable(strings.TrimSuffix(text, "\r"))
	line := []rune(strings.ReplaceAll(text, "\n", " "))
	if len(line) > maxColumns {
		return string(line[:maxColumns]) + "…"
	}
	return string(line)
}

// printable spells out what could move the cursor or reorder a line, so that a
// model cannot make the terminal show one thing while it does another.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		}
	}
	return b.String()
}

// userAt returns the person who types at the terminal.
func userAt(in io.Reader, out io.Writer) user {
	lines := bufio.NewScanner(in)
	return func(ctx context.Context, _ toolreg.Call) error {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		// A read cannot be interrupted, so Ctrl-C leaves it behind in a goroutine.
		scanned := make(chan bool, 1)
		go func() { scanned <- lines.Scan() }()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case ok := <-scanned:
			if !ok {
				fmt.Fprintln(out)
				return errors.New("nobody is at the terminal to allow this call")
			}
		}
		answer := strings.ToLower(strings.TrimSpace(lines.Text()))
		if answer != "y" && answer != "yes" {
			return errNotAllowed
		}
		return nil
	}
}

var errNotAllowed = errors.New("the user did not allow this call")
