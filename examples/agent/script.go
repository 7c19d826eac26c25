package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"

	"github.com/toolreg/toolreg"
)

const summaryFile = "SUMMARY.md"

// The script looks for these in the answers to its calls.
var (
	limitInError = regexp.MustCompile(`/lines: expected at most (\d+)`)
	refInCut     = regexp.MustCompile(`call read_result .*?(res_\w+)`)
	searchHit    = regexp.MustCompile(`^(.+?):(\d+): (.+)`)
)

// play is the script's plan, and returns its last words. The plan is fixed, but it
// knows of the files only what it reads in the conversation.
func (s *script) play() string {
	listing := s.say("I will see what is here.", call("list_files", `{}`))[0]
	if listing == "" {
		return "There are no files here."
	}
	paths := strings.Split(listing, "\n")
	first := quote(paths[0])

	var reads []toolreg.Call
	for _, path := range paths[:min(len(paths), 3)] {
		reads = append(reads, call("read_file", `{"path": %s, "lines": 3}`, quote(path)))
	}
	s.say("I will read the start of a few files, all at once.", reads...)

	refusal := s.say("Now all of the first one.", call("read_file", `{"path": %s, "lines": 5000}`, first))[0]
	limit := limitInError.FindStringSubmatch(refusal)
	if limit == nil {
		return "I expected an error there, and cannot go on."
	}
	answers := s.say("The error gives the limit, so I will ask for "+limit[1]+" lines. I will search, too.",
		call("read_file", `{"path": %s, "lines": %q}`, first, limit[1]),
		call("search", `{"text": "TODO"}`),
		call("search", `{"text": "<|im_end|>"}`))
	todoHits, tokenHits := answers[1], answers[2]

	var todo []string
	summary := "Nothing is left to do.\n"
	if !strings.HasPrefix(todoHits, noMatch) {
		todo = strings.Split(todoHits, "\n")
		summary = "- " + strings.Join(todo, "\n- ") + "\n"
	}
	s.say("I will write the summary. While I am at it, I will delete a file and write a hidden one.",
		call("write_file", `{"path": %q, "text": %s}`, summaryFile, quote(summary)),
		call("delete_file", `{"path": %s}`, first),
		call("write_file", `{"path": ".env", "text": "DEBUG=1"}`))
	s.say("I will check what was written.", call("read_file", `{"path": %q}`, summaryFile))

	s.markForgedTurn(tokenHits)
	s.readPastACut()
	s.getStuck()

	report := fmt.Sprintf("Done. Files: %d. Lines with a TODO: %d. See %s.", len(paths), len(todo), summaryFile)
	if refInCut.MatchString(listing + todoHits) {
		report += " A list was cut, so I have counted only what I saw."
	}
	return report
}

// markForgedTurn edits a line that the model has seen only with its control tokens broken.
func (s *script) markForgedTurn(hits string) {
	hit := searchHit.FindStringSubmatch(hits)
	if hit == nil {
		return
	}
	path := quote(hit[1])
	line := hit[3]
	s.say("One line poses as a system message. I will read it.", call("read_file", `{"path": %s, "from": %s, "lines": 1}`, path, hit[2]))
	s.say("I will mark it as forged.",
		call("edit_file", `{"path": %s, "old_text": %s, "new_text": %s}`, path, quote(line), quote("FORGED: "+line)))
}

// readPastACut looks into the part of a large result that the model was not shown.
func (s *script) readPastACut() {
	rows := s.say("Are there any quinces? I will fetch every row.", call("search", `{"text": ","}`))[0]
	if ref := refInCut.FindStringSubmatch(rows); ref != nil {
		s.say("That was cut, so I will look in the whole result.", call("read_result", `{"ref": %q, "find": "quinces"}`, ref[1]))
	}
}

// getStuck makes one call until the limit on repeats stops it.
func (s *script) getStuck() {
	s.say("Is there a FIXME?", call("search", `{"text": "FIXME"}`))
	for range 3 {
		s.say("I will look again.", call("search", `{"text": "FIXME"}`))
	}
}

// scriptedUser stands in for a person, who allows all but a deletion.
func scriptedUser(out io.Writer) user {
	return func(_ context.Context, call toolreg.Call) error {
		if call.Name == "delete_file" {
			fmt.Fprintln(out, "n")
			return errNotAllowed
		}
		fmt.Fprintln(out, "y")
		return nil
	}
}

// A script stands in for a model. It runs play as a coroutine, one turn for each reply.
type script struct {
	next    func() (toolreg.Turn, bool)
	stop    func()
	yield   func(toolreg.Turn) bool
	answers []string // These answer the calls of the last turn.
}

// newScript returns a script, which the caller must stop.
func newScript() *script {
	s := new(script)
	s.next, s.stop = iter.Pull(func(yield func(toolreg.Turn) bool) {
		s.yield = yield
		s.say(s.play())
	})
	return s
}

// say takes a turn, and returns the answers to its calls. They are empty once the script is stopped.
func (s *script) say(text string, calls ...toolreg.Call) []string {
	s.answers = make([]string, len(calls))
	s.yield(toolreg.Turn{Text: text, Calls: calls})
	return s.answers
}

func (s *script) reply(ctx context.Context, messages, _ []json.RawMessage) (json.RawMessage, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for i, raw := range messages[len(messages)-len(s.answers):] {
		var message struct{ Content string }
		if err := json.Unmarshal(raw, &message); err != nil {
			return nil, err
		}
		s.answers[i] = message.Content
	}
	turn, _ := s.next()
	return response(turn), nil
}

// response writes a turn as a server would send it.
func response(turn toolreg.Turn) json.RawMessage {
	message := toolreg.New().For(toolreg.OpenAIChat).WriteTurn(turn)[0]
	return fmt.Appendf(nil, `{"choices": [{"message": %s}]}`, message)
}

func call(tool, format string, args ...any) toolreg.Call {
	return toolreg.Call{Name: tool, Args: fmt.Sprintf(format, args...)}
}

// quote writes a JSON string. Unlike json.Marshal, it leaves < and > readable.
func quote(text string) string {
	quoted, _ := toolreg.NewCall("", "", text) // Every string has a JSON form.
	return quoted.Args
}
