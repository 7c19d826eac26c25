package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// maxNesting bounds defaults within defaults.
const maxNesting = 16

// A scope gives variables their values.
type scope struct {
	workspace       string
	runsInWorkspace bool // where a server has no cwd
	bareVariables   bool // $VAR is one too
}

// resolve takes a relative path from the workspace, not from where this process runs.
func (s scope) resolve(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.workspace, path)
}

// expand replaces each ${…}. A ${ that is never closed, and whatever a
// variable's value holds, are left as they are.
func (s scope) expand(text string) (string, error) {
	var b strings.Builder
	for {
		before, rest, found := strings.Cut(text, "${")
		before, err := s.expandBare(before)
		if !found || err != nil {
			return b.String() + before, err
		}
		end, err := closingBrace(rest)
		if end < 0 {
			return b.String() + before + "${" + rest, err
		}
		value, err := s.value(rest[:end])
		if err != nil {
			return "", err
		}
		b.WriteString(before + value)
		text = rest[end+1:]
	}
}

var bareVariable = regexp.MustCompile(`\$[A-Za-z_]\w*`)

// expandBare replaces each $VAR, where the file's program does. An unset one in
// lower case is more likely part of a password, and stays.
func (s scope) expandBare(text string) (_ string, err error) {
	if !s.bareVariables {
		return text, nil
	}
	text = bareVariable.ReplaceAllStringFunc(text, func(written string) string {
		if _, isSet := os.LookupEnv(written[1:]); !isSet && written != strings.ToUpper(written) {
			return written
		}
		value, unset := s.value("env:" + written[1:])
		err = cmp.Or(err, unset)
		return value
	})
	return text, err
}

func closingBrace(text string) (int, error) {
	depth := 0
	for i := range len(text) {
		switch {
		case strings.HasPrefix(text[i:], "${"):
			depth++
			if depth > maxNesting {
				return -1, fmt.Errorf("variables are nested more than %d deep; write it more simply", maxNesting)
			}
		case text[i] == '}':
			depth--
			if depth < 0 {
				return i, nil
			}
		}
	}
	return -1, nil
}

var (
	envName    = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_()]*$`) // Windows has ProgramFiles(x86)
	editorName = regexp.MustCompile(`^[A-Za-z]+:[\w. -]+$`)
)

func (s scope) value(reference string) (string, error) {
	name, fallback, hasFallback := strings.Cut(reference, ":-")
	switch name {
	case "workspaceFolder", "workspaceRoot":
		return s.workspace, nil
	case "workspaceFolderBasename":
		return filepath.Base(s.workspace), nil
	case "pathSeparator", "/":
		return string(filepath.Separator), nil
	case "userHome":
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("${userHome} is not known: %w", err)
		}
		return home, nil
	}

	switch name = strings.TrimPrefix(name, "env:"); {
	case envName.MatchString(name):
	case editorName.MatchString(name):
		return "", fmt.Errorf("${%s} is for an editor to fill in; use an environment variable, as in ${env:NAME}", name)
	default:
		return "", errors.New("a ${…} holds no variable's name; write ${NAME}, ${NAME:-default} or ${env:NAME}")
	}
	switch value, isSet := os.LookupEnv(name); {
	case value == "" && hasFallback:
		return s.expand(fallback)
	case !isSet:
		return "", fmt.Errorf("the variable %s is not set; set it, or give a default as in ${%s:-default}", name, name)
	default:
		return value, nil
	}
}
