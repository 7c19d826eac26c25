package providercheck

import (
	"encoding/json"
	"fmt"
	"maps"
)

// Signature is on the model's reasoning, which a loop must send back.
const Signature = "c2lnbmF0dXJl"

// A Turn is what the model says: calls, or else text.
type Turn struct {
	Text  string
	Calls []Call
	// CutOff ends the turn at the token limit, within the last call's arguments.
	CutOff bool
	// Split cuts arguments into the fragments of a stream. nil cuts them in two.
	Split func(args string) []string
}

// A Call is a function call as the model writes it.
type Call struct{ ID, Name, Args string }

// Reply writes a turn both as a whole response and as the events of a stream.
func Reply(api API, t Turn) (whole map[string]any, events []map[string]any) {
	return map[API]func(Turn) (object, []object){
		Chat: chat, Responses: responses, Anthropic: anthropic, Gemini: gemini, Bedrock: bedrock, Ollama: ollama, Interactions: interactions,
	}[api](t)
}

// pieces returns the text of call i in the pieces that a stream has it in.
func (t Turn) pieces(i int) (pieces []string, joined string) {
	args := t.Calls[i].Args
	if t.CutOff && i == len(t.Calls)-1 {
		args = args[:len(args)-2]
	}
	if t.Split != nil {
		return t.Split(args), args
	}
	return []string{args[:len(args)/2], args[len(args)/2:]}, args
}

// asObject returns all that an API with objects for arguments shows of them.
func asObject(args string) json.RawMessage {
	if !json.Valid([]byte(args)) {
		args = "{}"
	}
	return json.RawMessage(args)
}

func (t Turn) reason(text, calls, cutOff string) string {
	switch {
	case t.CutOff:
		return cutOff
	case t.Calls != nil:
		return calls
	default:
		return text
	}
}

func with(base, more object) object {
	joined := maps.Clone(base)
	maps.Copy(joined, more)
	return joined
}

func chat(t Turn) (whole object, events []object) {
	envelope := func(kind string, choice object) object {
		return object{"id": "chatcmpl-1", "object": kind, "model": "m", "choices": []object{with(choice, object{"index": 0})}}
	}
	send := func(delta object, reason any) {
		events = append(events, envelope("chat.completion.chunk", object{"delta": delta, "finish_reason": reason}))
	}
	message := object{"role": "assistant", "content": t.Text}
	send(maps.Clone(message), nil)
	var calls []object
	for i, c := range t.Calls {
		pieces, args := t.pieces(i)
		calls = append(calls, object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": args}})
		message["tool_calls"] = calls
		send(object{"tool_calls": []object{with(calls[i], object{"index": i, "function": object{"name": c.Name, "arguments": ""}})}}, nil)
		for _, piece := range pieces {
			send(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}}, nil)
		}
	}
	reason := t.reason("stop", "tool_calls", "length")
	send(object{}, reason)
	return envelope("chat.completion", object{"message": message, "finish_reason": reason}), events
}

func responses(t Turn) (whole object, events []object) {
	whole = object{"id": "resp_1", "object": "response", "status": "in_progress", "error": nil, "output": []object{}}
	events = []object{{"type": "response.created", "response": whole}}
	status := t.reason("completed", "completed", "incomplete")
	output := []object{{"type": "reasoning", "id": "rs_1", "summary": []object{}, "encrypted_content": Signature}}
	for i, c := range t.Calls {
		pieces, args := t.pieces(i)
		item := object{"type": "function_call", "id": fmt.Sprint("fc_", i), "call_id": c.ID, "name": c.Name, "arguments": "", "status": "in_progress"}
		events = append(events, object{"type": "response.output_item.added", "output_index": len(output), "item": item})
		for _, piece := range pieces {
			events = append(events, object{"type": "response.function_call_arguments.delta", "output_index": len(output), "item_id": item["id"], "delta": piece})
		}
		output = append(output, with(item, object{"arguments": args, "status": status}))
		events = append(events, object{"type": "response.output_item.done", "output_index": len(output) - 1, "item": output[len(output)-1]})
	}
	if t.Text != "" {
		output = append(output, object{"type": "message", "id": "msg_1", "role": "assistant", "status": status,
			"content": []object{{"type": "output_text", "text": t.Text, "annotations": []object{}}}})
	}
	whole = with(whole, object{"status": status, "output": output})
	return whole, append(events, object{"type": "response." + status, "response": whole})
}

func anthropic(t Turn) (whole object, events []object) {
	whole = object{"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": []object{}, "stop_reason": nil}
	events = []object{{"type": "message_start", "message": whole}}
	var content []object
	send := func(start, end object, deltas ...object) {
		index := len(content)
		content = append(content, with(start, end))
		events = append(events, object{"type": "content_block_start", "index": index, "content_block": start})
		for _, delta := range deltas {
			events = append(events, object{"type": "content_block_delta", "index": index, "delta": delta})
		}
		events = append(events, object{"type": "content_block_stop", "index": index})
	}
	send(object{"type": "thinking", "thinking": "Hm.", "signature": ""}, object{"signature": Signature}, object{"type": "signature_delta", "signature": Signature})
	for i, c := range t.Calls {
		pieces, args := t.pieces(i)
		var deltas []object
		for _, piece := range pieces {
			deltas = append(deltas, object{"type": "input_json_delta", "partial_json": piece})
		}
		send(object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": object{}}, object{"input": asObject(args)}, deltas...)
	}
	if t.Text != "" {
		send(object{"type": "text", "text": ""}, object{"text": t.Text}, object{"type": "text_delta", "text": t.Text})
	}
	stop := object{"stop_reason": t.reason("end_turn", "tool_use", "max_tokens")}
	events = append(events, object{"type": "message_delta", "delta": stop, "usage": object{"output_tokens": 1}}, object{"type": "message_stop"})
	return with(with(whole, stop), object{"content": content}), events
}

// gemini gives its calls no ids, as most of its models do not.
func gemini(t Turn) (whole object, events []object) {
	candidate := func(parts []object, more object) object {
		return object{"candidates": []object{with(object{"content": object{"role": "model", "parts": parts}}, more)}}
	}
	var parts []object
	for _, c := range t.Calls {
		parts = append(parts, object{"functionCall": object{"name": c.Name, "args": json.RawMessage(c.Args)}})
	}
	if t.Text != "" {
		parts = append(parts, object{"text": t.Text})
	}
	parts[0]["thoughtSignature"] = Signature
	for _, part := range parts {
		events = append(events, candidate([]object{part}, nil))
	}
	end := object{"finishReason": t.reason("STOP", "STOP", "MAX_TOKENS")}
	return candidate(parts, end), append(events, object{"candidates": []object{end}})
}

func bedrock(t Turn) (whole object, events []object) {
	events = []object{{"messageStart": object{"role": "assistant"}}}
	var content []object
	send := func(kind string, event object) {
		events = append(events, object{kind: with(event, object{"contentBlockIndex": len(content)})})
	}
	stop := func(block object) {
		send("contentBlockStop", object{})
		content = append(content, block)
	}
	send("contentBlockDelta", object{"delta": object{"reasoningContent": object{"text": "Hm."}}})
	send("contentBlockDelta", object{"delta": object{"reasoningContent": object{"signature": Signature}}})
	stop(object{"reasoningContent": object{"reasoningText": object{"text": "Hm.", "signature": Signature}}})
	for i, c := range t.Calls {
		pieces, args := t.pieces(i)
		use := object{"toolUseId": c.ID, "name": c.Name}
		send("contentBlockStart", object{"start": object{"toolUse": use}})
		for _, piece := range pieces {
			send("contentBlockDelta", object{"delta": object{"toolUse": object{"input": piece}}})
		}
		stop(object{"toolUse": with(use, object{"input": asObject(args)})})
	}
	if t.Text != "" {
		send("contentBlockDelta", object{"delta": object{"text": t.Text}})
		stop(object{"text": t.Text})
	}
	end := object{"stopReason": t.reason("end_turn", "tool_use", "max_tokens")}
	return with(end, object{"output": object{"message": object{"role": "assistant", "content": content}}}), append(events, object{"messageStop": end})
}

func ollama(t Turn) (whole object, events []object) {
	line := func(message, more object) object {
		return with(object{"model": "m", "message": with(object{"role": "assistant", "content": ""}, message), "done": false}, more)
	}
	message := object{"content": t.Text, "thinking": Signature}
	events = []object{line(message, nil)}
	var calls []object
	for i, c := range t.Calls {
		calls = append(calls, object{"id": c.ID, "function": object{"index": i, "name": c.Name, "arguments": json.RawMessage(c.Args)}})
		events = append(events, line(object{"tool_calls": calls[i:]}, nil))
	}
	end := object{"done": true, "done_reason": t.reason("stop", "stop", "length")}
	return line(with(message, object{"tool_calls": calls}), end), append(events, line(nil, end))
}

func interactions(t Turn) (whole object, events []object) {
	whole = object{"id": "int_1", "object": "interaction", "status": "in_progress"}
	events = []object{{"event_type": "interaction.created", "interaction": whole}}
	var steps []object
	send := func(start, end object, deltas ...object) {
		events = append(events, object{"event_type": "step.start", "index": len(steps), "step": start})
		for _, delta := range deltas {
			events = append(events, object{"event_type": "step.delta", "index": len(steps), "delta": delta})
		}
		events = append(events, object{"event_type": "step.stop", "index": len(steps)})
		steps = append(steps, with(start, end))
	}
	send(object{"type": "thought"}, object{"signature": Signature}, object{"type": "thought_signature", "signature": Signature})
	for i, c := range t.Calls {
		pieces, args := t.pieces(i)
		var deltas []object
		for _, piece := range pieces {
			deltas = append(deltas, object{"type": "arguments_delta", "arguments": piece})
		}
		send(object{"type": "function_call", "id": c.ID, "name": c.Name, "arguments": object{}}, object{"arguments": asObject(args)}, deltas...)
	}
	if t.Text != "" {
		text := object{"type": "text", "text": t.Text}
		send(object{"type": "model_output"}, object{"content": []object{text}}, text)
	}
	whole = with(whole, object{"status": t.reason("completed", "requires_action", "incomplete")})
	return with(whole, object{"steps": steps}), append(events, object{"event_type": "interaction.completed", "interaction": whole})
}
