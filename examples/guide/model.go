package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// A Model is an OpenAI-compatible server, such as Ollama at http://localhost:11434/v1.
type Model struct{ URL, Name, Key string }

// Complete sends the conversation so far, and returns the body of the reply.
func (m Model) Complete(ctx context.Context, messages, tools []json.RawMessage) ([]byte, error) {
	body, err := json.Marshal(map[string]any{"model": m.Name, "messages": messages, "tools": tools})
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, m.URL+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "Bearer "+m.Key)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	reply, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("the model answered %s: %s", resp.Status, reply)
	}
	return reply, err
}
