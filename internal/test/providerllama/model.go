package providerllama

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
)

// The model is one llama block of seeded noise, which knows nothing. The server's
// grammar gives its output a shape, and its tastes make that output end soon.
const (
	width      = 32
	hidden     = 32
	contextLen = 32768
)

// A Model says what the tiny model does once it has opened a call. Its value is how much
// the model favours going on, which competes with its taste for the end of the turn.
type Model float32

const (
	// Reluctant stops unless a grammar forces the call, and so shows whether there is one.
	Reluctant Model = 20
	// Eager goes on, and so makes a call in every turn, even if the request forces none.
	Eager Model = 60
)

// chatTemplate is in the Hermes style. It renders each tool whole, as a real one
// does, but shows only the beginning, since every byte is a token.
const chatTemplate = `{%- if tools -%}
{{- '<|im_start|>system\n<tools>\n' -}}
{%- for tool in tools -%}
{{- tool.function.name + ' ' + (tool | tojson)[:32] + '\n' -}}
{%- endfor -%}
{{- '</tools><|im_end|>\n' -}}
{%- endif -%}
{%- for message in messages -%}
{{- '<|im_start|>' + message.role + '\n' -}}
{%- if message.role == 'tool' -%}
{{- '<tool_response>\n' + message.content + '\n</tool_response>' -}}
{%- elif message.content -%}
{{- message.content -}}
{%- endif -%}
{%- if message.tool_calls -%}
{%- for call in message.tool_calls -%}
{{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' -}}
{{- call.function.arguments | tojson -}}
{{- '}\n</tool_call>' -}}
{%- endfor -%}
{%- endif -%}
{{- '<|im_end|>\n' -}}
{%- endfor -%}
{%- if add_generation_prompt -%}
{{- '<|im_start|>assistant\n' -}}
{%- endif -%}`

// GGUF's kinds of token.
const (
	normalToken      = 1
	unknownToken     = 2
	controlToken     = 3
	userDefinedToken = 4
	byteToken        = 6
)

// Ids of tokens.
const (
	endOfTurn  = 4
	callOpens  = 5
	callCloses = 6
	firstByte  = 7
)

type token struct {
	text  string
	kind  int32
	taste float32 // added to its logit everywhere
}

func vocabulary() []token {
	tokens := []token{
		{"<unk>", unknownToken, -60},
		{"<s>", controlToken, -60},
		{"</s>", controlToken, -60},
		{"<|im_start|>", controlToken, -60},
		endOfTurn:  {"<|im_end|>", controlToken, 40},
		callOpens:  {"<tool_call>", userDefinedToken, -20},
		callCloses: {"</tool_call>", userDefinedToken, -20},
	}
	for b := range 256 {
		tokens = append(tokens, token{fmt.Sprintf("<0x%02X>", b), byteToken, taste(byte(b))})
	}
	// SentencePiece writes a space so.
	return append(tokens, token{"▁", normalToken, -60})
}

func taste(b byte) float32 {
	switch {
	case b == '"':
		return 3.5
	case b == '}' || b == ']':
		return 3
	case b == ',':
		return 2.5
	case b == '<' || b == ' ' || b == '\n':
		return -3
	case b < ' ' || b > '~':
		return -30
	}
	return 0
}

// A gguf collects the parts of a file of version 3, whose tensors are all float32.
type gguf struct {
	metadata, index, data bytes.Buffer
	keys, tensors         uint64
}

const alignment = 32

func put(b *bytes.Buffer, values ...any) {
	for _, v := range values {
		if s, ok := v.(string); ok {
			put(b, uint64(len(s)), []byte(s))
		} else if err := binary.Write(b, binary.LittleEndian, v); err != nil {
			panic(err)
		}
	}
}

func pad(b *bytes.Buffer) { b.Write(make([]byte, -b.Len()&(alignment-1))) }

func (g *gguf) set(key string, value any) {
	const u32, i32, f32, boolean, text, array uint32 = 4, 5, 6, 7, 8, 9
	g.keys++
	put(&g.metadata, key)
	switch v := value.(type) {
	case int:
		put(&g.metadata, u32, uint32(v))
	case float64:
		put(&g.metadata, f32, float32(v))
	case bool:
		put(&g.metadata, boolean, v)
	case string:
		put(&g.metadata, text, v)
	case []int32:
		put(&g.metadata, array, i32, uint64(len(v)), v)
	case []float32:
		put(&g.metadata, array, f32, uint64(len(v)), v)
	case []string:
		put(&g.metadata, array, text, uint64(len(v)))
		for _, s := range v {
			put(&g.metadata, s)
		}
	default:
		panic(fmt.Sprintf("no GGUF type for %T", value))
	}
}

// add takes the shape with the length of a row first.
func (g *gguf) add(name string, values []float32, shape ...uint64) {
	g.tensors++
	put(&g.index, name, uint32(len(shape)), shape, uint32(0), uint64(g.data.Len()))
	put(&g.data, values)
	pad(&g.data)
}

func (g *gguf) bytes() []byte {
	var file bytes.Buffer
	put(&file, []byte("GGUF"), uint32(3), g.tensors, g.keys, g.metadata.Bytes(), g.index.Bytes())
	pad(&file)
	return append(file.Bytes(), g.data.Bytes()...)
}

func writeModel(path string, model Model) error {
	var g gguf
	tokens := vocabulary()
	g.setArchitecture()
	g.setTokenizer(tokens)
	g.addWeights(tokens, model)
	return os.WriteFile(path, g.bytes(), 0o600)
}

func (g *gguf) setArchitecture() {
	g.set("general.architecture", "llama")
	g.set("general.name", "noise")
	g.set("general.file_type", 0)
	g.set("llama.context_length", contextLen)
	g.set("llama.embedding_length", width)
	g.set("llama.feed_forward_length", hidden)
	g.set("llama.block_count", 1)
	g.set("llama.attention.head_count", 1)
	g.set("llama.attention.head_count_kv", 1)
	g.set("llama.attention.layer_norm_rms_epsilon", 1e-5)
	g.set("llama.rope.dimension_count", width)
}

func (g *gguf) setTokenizer(tokens []token) {
	var texts []string
	var kinds []int32
	for _, t := range tokens {
		texts = append(texts, t.text)
		kinds = append(kinds, t.kind)
	}
	g.set("tokenizer.ggml.model", "llama")
	g.set("tokenizer.ggml.tokens", texts)
	g.set("tokenizer.ggml.token_type", kinds)
	g.set("tokenizer.ggml.scores", make([]float32, len(tokens)))
	g.set("tokenizer.ggml.unknown_token_id", 0)
	g.set("tokenizer.ggml.bos_token_id", 1)
	g.set("tokenizer.ggml.eos_token_id", endOfTurn)
	g.set("tokenizer.ggml.add_bos_token", false)
	g.set("tokenizer.ggml.add_space_prefix", false)
	g.set("tokenizer.chat_template", chatTemplate)
}

func (g *gguf) addWeights(tokens []token, model Model) {
	random := rand.New(rand.NewPCG(1, 2))
	noise := func(n int, scale float64) []float32 {
		values := make([]float32, n)
		for i := range values {
			values[i] = float32(random.NormFloat64() * scale)
		}
		return values
	}
	ones := make([]float32, width)
	for i := range ones {
		ones[i] = 1
	}

	// Every embedding is mostly its first component, which the last norm turns into
	// about √width. So the first column of the output is a bias for each token.
	const rootOfWidth = 5.657
	embeddings := noise(len(tokens)*width, 0.02)
	output := noise(len(tokens)*width, 0.3)
	for i, t := range tokens {
		embeddings[i*width] = 1
		output[i*width] = t.taste / rootOfWidth
	}
	// The server lets any text come before a forced call, so the model must open one
	// itself. A token with a second large component, which the norm turns into 4,
	// favours one successor. The prompt ends in a newline.
	for i, habit := range []struct {
		after, next int
		logit       float32
	}{
		{firstByte + '\n', callOpens, 60},
		{callOpens, firstByte + '\n', float32(model)},
		{firstByte + '}', callCloses, 18},
	} {
		for t := range tokens {
			output[t*width+1+i] = 0
		}
		embeddings[habit.after*width+1+i] = 1
		output[habit.next*width+1+i] = habit.logit / 4
	}
	n := uint64(len(tokens))
	g.add("token_embd.weight", embeddings, width, n)
	g.add("output_norm.weight", ones, width)
	g.add("output.weight", output, width, n)
	g.add("blk.0.attn_norm.weight", ones, width)
	for _, name := range []string{"q", "k", "v", "output"} {
		g.add("blk.0.attn_"+name+".weight", noise(width*width, 0.02), width, width)
	}
	g.add("blk.0.ffn_norm.weight", ones, width)
	g.add("blk.0.ffn_gate.weight", noise(width*hidden, 0.02), width, hidden)
	g.add("blk.0.ffn_up.weight", noise(width*hidden, 0.02), width, hidden)
	g.add("blk.0.ffn_down.weight", noise(hidden*width, 0.02), hidden, width)
}
