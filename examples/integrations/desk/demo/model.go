package demo

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

// A Reply is one call, or else text.
type Reply struct{ Tool, Args, Text string }

var (
	reference = regexp.MustCompile(`res_[0-9a-f]+`)
	receipt   = regexp.MustCompile(`R-[0-9]+`)
)

// Script is the model. It sees only the JSON of a conversation's last message.
func Script(last string) Reply {
	isResult := strings.Contains(last, `"tool_call_id"`) || strings.Contains(last, `"tool_use_id"`)
	switch {
	case !isResult:
		return Reply{Tool: "list_orders", Args: `{"customer":"dana"}`}
	case strings.Contains(last, "espresso machine"):
		return Reply{Tool: "refund", Args: `{"order_id":"A-900","cents":60000}`}
	case reference.MatchString(last):
		return Reply{Tool: "read_result", Args: fmt.Sprintf(`{"ref":%q,"find":"espresso"}`, reference.FindString(last))}
	case receipt.MatchString(last):
		return Reply{Text: "The refund is paid. Its receipt is " + receipt.FindString(last) + "."}
	default:
		return Reply{Text: "I could not make the refund."}
	}
}

// firstProvider speaks Chat Completions. It fails when the model is about to refund.
func firstProvider(w http.ResponseWriter, r *http.Request) {
	reply := replyTo(r)
	if reply.Tool == "refund" || reply.Tool == "" {
		http.Error(w, "overloaded", http.StatusServiceUnavailable)
		return
	}
	const call = `{"id":"call_0","type":"function","function":{"name":%q,"arguments":%q}}`
	fmt.Fprintf(w, `{"choices":[{"finish_reason":"tool_calls","message":{"role":"assistant","tool_calls":[`+call+`]}}]}`, reply.Tool, reply.Args)
}

// secondProvider speaks Anthropic's Messages.
func secondProvider(w http.ResponseWriter, r *http.Request) {
	const message = `{"type":"message","role":"assistant","stop_reason":%q,"content":[%s]}`
	reply := replyTo(r)
	if reply.Tool == "" {
		fmt.Fprintf(w, message, "end_turn", fmt.Sprintf(`{"type":"text","text":%q}`, reply.Text))
		return
	}
	fmt.Fprintf(w, message, "tool_use", fmt.Sprintf(`{"type":"tool_use","id":"toolu_0","name":%q,"input":%s}`, reply.Tool, reply.Args))
}

func replyTo(r *http.Request) Reply {
	var request struct{ Messages []json.RawMessage }
	err := json.NewDecoder(r.Body).Decode(&request)
	if err != nil || len(request.Messages) == 0 {
		return Reply{Text: "I could not read the request."}
	}
	return Script(string(request.Messages[len(request.Messages)-1]))
}
