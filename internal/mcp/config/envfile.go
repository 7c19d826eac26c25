package config

import (
	"fmt"
	"regexp"
	"strings"
)

// The libraries for this format change values in silence: joho/godotenv drops
// the $WORD from a password, and hashicorp/go-envparse the quotes from JSON.

// statement matches a blank line, a comment, or NAME=value. A quoted value may
// span lines, and a # starts a comment only after a space.
var statement = regexp.MustCompile(`^[ \t]*(?:(?:export[ \t]+)?([\w.-]+)[ \t]*=` +
	`(?:[ \t]*(?:"((?s:\\.|[^"\\])*)"|'([^']*)')[ \t]*(?:#.*)?|[ \t]+#.*|[ \t]*([^\s"'].*?)?(?:[ \t]+#.*|[ \t]*))|#.*)?\n`)

var unescape = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n", `\r`, "\r")

// readEnvFile returns the variables of a .env file. It expands none in their values.
func readEnvFile(path string) (map[string]string, error) {
	data, err := readText(path)
	if err != nil {
		return nil, err
	}
	env := map[string]string{}
	for text, line := string(data), 1; text != ""; {
		m := statement.FindStringSubmatch(text)
		if m == nil {
			return nil, fmt.Errorf("line %d is not NAME=value, or has a quote that is not closed", line)
		}
		if m[1] != "" {
			env[m[1]] = unescape.Replace(m[2]) + m[3] + m[4]
		}
		text, line = text[len(m[0]):], line+strings.Count(m[0], "\n")
	}
	return env, nil
}
