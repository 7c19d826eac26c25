// Package textcall finds the calls that a server has left at the end of a model's text.
//
// It reads three forms:
//
//   - <tool_call> holds one call as JSON, or a JSON list of calls.
//   - <function=…> holds a <parameter=…> for each argument. It may stand alone, inside
//     <tool_call>, or before only the closing tag of that. A value is a string if its
//     schema allows one, and otherwise JSON.
//   - [TOOL_CALLS] is followed by a name, [ARGS] and the arguments, or by a JSON list of calls.
//
// Markup is no call if other text follows it, or if it is in a code fence, a code span or
// reasoning such as <think>. A fence or reasoning that is never closed lasts to the end of
// the text. If any of the markup is unfinished or cannot be read, all the calls are cut off.
package textcall
