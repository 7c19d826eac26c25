// Package args takes the text that a model wrote and returns arguments that
// a schema accepts, or a refusal that says how to write them.
//
// Empty, blank or null arguments mean {}. Numbers are exact, and 5.0 becomes 5 where the
// schema asks for an integer.
//
// A repair is tried only after parsing or validation has failed, and only where one reading
// is possible and nothing is lost. Each is noted, and its result is validated again.
//
// # Repairs of values
//
//   - A string becomes a number if the schema wants one, and it is exactly a JSON number.
//   - A string such as "true" or "False" becomes a boolean if the schema wants one.
//   - A string becomes the object or array that it spells if the schema wants one. This holds
//     for the whole arguments too. Inside the string, Python, keys without quotes, trailing
//     commas, line ends and an object's spare brace are repaired as below.
//   - A string becomes the one member of an enum that it matches apart from letter case and
//     a space, _, - or . between words. The marks in -1, A- and 1.5 count.
//   - An object becomes a list of one if the schema wants a list of objects. It must be
//     neither empty nor a holder of the items, as {"items": […]} is.
//   - A wrapper such as {"arguments": {…}} is taken off if it is the only key, the schema does
//     not describe it in any way, and it cannot be a wrong name for an argument that takes an
//     object. A call that is valid as it is keeps its wrapper, unless the schema is silent
//     about other keys and the wrapper holds a declared one.
//   - A null is removed from a declared, optional property that does not take it.
//   - An empty string is removed from a declared, optional property if neither that nor any
//     of its alternatives is for strings.
//
// Values are repaired through references, arrays and unions. In a union, every alternative
// that could be mended must ask for the same repair. A string stays one if an alternative
// finds only its pattern, format or length wrong. Neither the case of a value nor its nesting
// is changed if an alternative takes it in the form that it has.
//
// # Repairs of syntax
//
//   - A code fence around the object is taken off, if it is closed.
//   - Python, as in {'a': True, 'b': None}, is read if Python and JSON read its escapes alike,
//     or if it is plainly Python. (1, 2) and (1,) are lists, but (1) is not.
//   - A key without quotes is read if it is one word.
//   - A trailing comma is dropped.
//   - A raw line end or tab in a string is escaped.
//   - Template tokens after the object, such as <|im_end|> or </tool_call>, are dropped if
//     nothing else follows it.
//   - An empty object before the real one, as in {}{"a": 1}, is dropped.
//   - A spare } or ] at the end is dropped if no member follows, and no inner object may have
//     been closed early. In {"env": {…}, "b": 2}} the schema must require b, or declare it
//     outside env and not inside.
//   - A backslash with n, r or t is read as white space between tokens, but never in a string.
//
// # What is never repaired
//
//   - The text is cut off, or holds two different objects.
//   - A key is wrong, a value has no quotes, a quote is not escaped, or any other backslash strays.
//   - A number is written as "36 crates", "2,500" or "007".
//   - A number, a boolean or an object stands where a string is wanted.
//   - A scalar or a comma-separated list stands where an array is wanted.
//   - An empty string stands for a required property, an item, or a string that refuses it.
//
// A syntax error gives the first character that no repair can mend, and its place in bytes from 0.
package args
