// Package message reads and writes the messages of each provider's API: tool
// definitions, the calls in a reply, and the results that answer them.
//
// Each API is one file, which says all that sets it apart.
//
// # Replies
//
// Arguments are read as a string or as an object, and faulty ones fail only their own call.
// Of several choices or candidates, the first is read. If Chat's first has no calls, those
// of the later ones are the turn's.
//
// Some calls are passed over, for the host to answer: those that are not function calls, a
// Responses call in another "namespace" than its name, and an Anthropic one with a "toolset_name".
//
// An Anthropic tool_use was taken back if it comes before the last fallback block, or closes
// as incomplete. It is not run, answered or written back.
//
// A blocked prompt is an error, and so is a single message or event in place of a reply.
//
// # Endings
//
// Besides stop, tool_calls and function_call, Chat takes these reasons of compatible servers
// for a whole turn: tool_call, tool_use, end_turn, stop_sequence, eos, eos_token, complete and
// completed. It reads them in any letter case.
//
// Some servers never say why a turn ended, so a call in a whole Chat response with no reason
// runs if its JSON is whole. The value of OpenAI's accumulator is an error if it has neither a
// finish_reason nor a call, but the JSON of that value looks like such a server's answer.
//
// # Streams
//
// A stream is whole only if it has its proper end:
//
//	Chat          a finish_reason
//	Responses     response.completed
//	Anthropic     a stop_reason, and message_stop
//	Gemini        a finishReason
//	Interactions  interaction.completed
//	Bedrock       messageStop
//	Ollama        "done": true
//
// After Gemini's continuationToken, or an interaction with requires_continuation, the next
// response's events continue the turn, as genai passes them on. An empty stream is an error,
// and so is one that can be seen to hold two turns. [DONE] is ignored.
//
// Servers that imitate Chat omit or repeat a fragment's index, id and name. A new id opens a
// call, even at a used index. Without ids, so does a new index, another name, or the same name
// with more text after a whole object. The id "null" is no id. OpenAI's accumulator fuses the
// calls of such servers.
//
// A call that a stream sends twice, with one id, name and arguments, is one call, also in what
// that accumulator makes of it. Arguments that come twice, or with all so far in each
// fragment, are read once.
//
// # History
//
// A turn that is written back keeps its unknown fields, of which a stream may give one object
// 256. It loses the blocks that the provider would refuse: blank text, and reasoning that was
// cut off before its signature or its next item. In both Gemini APIs, a turn that was built,
// edited or read in another format gets the placeholder signature skip_thought_signature_validator.
//
// These ids and names stay as they are, where a plain character is one of A-Za-z0-9_-:
//
//	API        Ids                        Names
//	Chat       up to 40 bytes             1 to 64 plain characters
//	Responses  up to 64 bytes             1 to 128 plain characters
//	Anthropic  any plain characters       1 to 128 plain characters
//	Bedrock    up to 64 plain characters  1 to 64 plain characters
//	Gemini     all                        all but a blank one
//	Ollama     all                        all
//
// Any other name gets its alias, and any other id becomes toolreg_ and 24 hexadecimal digits.
// Gemini and Ollama need no ids, so they are not sent those that were made up.
//
// # Answers
//
//	API           The answers                             A failure
//	Chat, Ollama  a tool message each                     is in the text
//	Responses     a function_call_output each             is in the text
//	Anthropic     one user message of tool_result blocks  has is_error, and no media
//	Gemini        one content of functionResponse parts   has error in place of output
//	Interactions  a function_result each                  has is_error
//	Bedrock       one user message of toolResult blocks   has a status, and no media
//
// Empty output is sent as empty, or to Bedrock as "(no output)". An answer repeats the name
// that the model used for both Gemini APIs and Ollama, and the call's caller for Responses.
//
// # Media
//
// Media that an API would refuse becomes a note, such as "(attachment: image/png, 16 bytes)
// (not shown: its bytes are not of that type)". An image under the wrong type gets its true one.
//
// An image's header is read and its end is looked for. No pixel is decoded, so damage in
// between is not seen. A PDF's pages are counted from the root of its page tree, and one whose
// pages cannot be counted is sent.
package message
