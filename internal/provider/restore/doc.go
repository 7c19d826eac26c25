// Package restore turns arguments as a provider spells them back into what the
// tool's own schema describes: aliases become names, and a null that stands for
// an absent property goes.
//
// It changes nothing else, and leaves all repair to the package args.
//
// Numbers keep their digits, and a property that is sent under both its names becomes
// a duplicate key. Where a repair is needed to reach an alias or a null, the arguments
// come back repaired, and the call's result notes that.
//
// In a strict format, a null is removed from an optional property whose schema does not
// allow it. For a tool that is strict for OpenAI, it is removed from any optional property.
// A null always stays in a required property, in an array and in a map.
package restore
