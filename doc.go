// Package toolreg is the layer between a model's tool calls and the code they run.
//
// Register tools, show their definitions to a model, and dispatch the calls that
// come back. Each call gets one validated, sanitized result, whatever the model
// sent and whatever the tool did:
//
//	registry := toolreg.New()
//	if _, err := registry.Register(&MyTools{}); err != nil { … }
//
//	for _, res := range registry.DispatchBatch(ctx, calls, toolreg.ParallelReads) {
//		reply(res.CallID, res.Text())
//	}
//
// If you are new to the package, start with docs/guide.md in its repository. It
// builds one agent in six steps, and has a glossary.
//
// # Tools
//
// An exported method is a tool when its argument struct has a blank field with a
// tool tag. Other methods are never exposed.
//
//	type WeatherArgs struct {
//		_    struct{} `tool:"get_weather,readonly" description:"Forecast for a city."`
//		City string   `json:"city" description:"City name, such as Paris"`
//		Days int      `json:"days,omitzero" jsonschema:"minimum=1,maximum=14,default=3"`
//	}
//
//	func (t *MyTools) Weather(ctx context.Context, a WeatherArgs) (Forecast, error)
//
// The tag holds the name, then any of readonly, destructive, idempotent,
// quarantine, nosanitize, timeout=5s, tag=x and once=order_id. The context is optional, and the
// results are (T, error), T, error or nothing.
//
// On a field, json names it, description describes it, and jsonschema constrains
// it. A field is required unless it is a pointer or has omitempty, omitzero or a
// default. Undeclared keys are refused. For types that cannot take tags, there are
// [TypeSchema], [Enum], [MapType], [SQLNulls] and [DocComments].
//
// [Func] makes a tool of a function that has no tag, and [Raw] of a JSON Schema
// and a handler. The package [github.com/toolreg/toolreg/openapi] makes a tool
// of each operation in a REST API's OpenAPI or Swagger document.
//
// # Dispatch
//
// [Registry.Dispatch] looks a call up, repairs and validates its arguments, runs
// the handler, and sanitizes what comes back. A failure is a [Result] too: its
// text tells the model how to mend the call, and its Err tells the host which
// [Kind] it is. [Registry.DispatchBatch] does the same for a whole turn, and uses
// each tool's [Effect] to decide what runs together.
//
// A [Destructive] call runs like any other unless [Permissions] or [Approve]
// stops it. The refusal in [Parallel] mode guards against races; it is not permission.
//
// # Sanitization
//
// A tool's output is other people's text. By default it loses hidden characters,
// has its chat-template control tokens broken, and is capped; [Quarantine] also
// wraps it in tags, called an envelope. No tool can go below the registry's floor,
// which is the weakest sanitizing that it allows. This stops forged turns and hidden
// text, but not instructions in plain words. When a model writes such text back to
// its source, what was altered is put back, or else the write is refused.
//
// Under [WithPaging], a result that is cut is also kept, and the model reads the
// rest through one more tool, read_result.
//
// # Models
//
// [Registry.For] binds the tools to a provider's [Format]. The [Binding] writes
// them as that provider accepts them, and answers a reply or a stream:
//
//	binding := registry.For(toolreg.Anthropic)
//	tools := binding.Tools() // for the request
//	turn, err := binding.ReadTurn(reply)
//	answers, err := binding.Run(ctx, turn, toolreg.ParallelReads)
//	conversation = slices.Concat(conversation, binding.WriteTurn(turn), answers)
//
// Under [WithSearch] a model is shown two tools, through which it finds and calls
// any number of others.
//
// # MCP
//
// [Registry.ConnectMCP] adds a server's tools, which then behave like local ones,
// and keeps the connection alive. [Registry.StartMCP] does the same without waiting
// for the server, and [MCPConn.Status] says how far it has got. [LoadMCPConfig] reads
// the servers from an editor's file, and [Registry.ExposeMCP] serves a registry to
// other clients.
//
// # Pausing
//
// A [Rule] refuses a call or asks about it, by its arguments and its conversation.
// A call that needs a person comes back with a [Pending]. The turn's results are
// its whole state: store them as JSON, record the answers, and give them to
// [Registry.Resume] in any process. With [WithJournal] and a key from [InTurn] or
// [Once], a write runs at most once however often its turn is delivered.
// [Registry.Unsettled] lists the writes that may or may not have happened, as after a crash.
//
// # In production
//
// [Middleware] such as [Approve] and [Retry] runs around each handler, and an
// [Observer] such as [Log] sees every call. [WithSecrets] keeps keys out of all
// output, [Inject] keeps an argument out of the model's hands, and
// [Registry.Subset] gives each user their own tools.
package toolreg
