package toolreg

import (
	"slices"

	"github.com/toolreg/toolreg/internal/mcp/conn"
)

// An MCPState says what an [MCPConn] is doing.
type MCPState string

// The states of a connection. It keeps trying in all but the last two.
const (
	MCPConnecting MCPState = "connecting" // for the first time, or again; or a ping has held calls back for 1 s
	MCPReady      MCPState = "ready"      // its tools are registered, and can be called
	MCPNeedsAuth  MCPState = "needs_auth" // a sign-in is running or has failed, or the server answers 401
	MCPFailed     MCPState = "failed"     // trying again cannot help, as with a missing command or a wrong config
	MCPClosed     MCPState = "closed"     // Close has been called
)

// An MCPStatus describes an [MCPConn] at one moment.
type MCPStatus struct {
	State MCPState
	// Err is an [*Error] that says why the server is not ready, with secrets redacted
	// from its text. It is nil during the first attempt, and after Close.
	Err error
	// Tools holds the registered names of the connection's tools, sorted. They stay
	// registered while the server is away.
	Tools []string
	// Instructions is what the server last told its clients about using it,
	// sanitized as a description is. It is a third party's text.
	Instructions string
}

// Status returns the connection's status now. It never waits for the server.
func (c *MCPConn) Status() MCPStatus {
	if c == nil || c.registry == nil {
		return MCPStatus{State: MCPClosed}
	}
	now := c.conn.Status()
	status := MCPStatus{Instructions: c.server.secrets.InResults().Clean(now.Instructions)}
	var closed bool
	status.Tools, closed = c.ownedNames()
	switch {
	case closed:
		status.State = MCPClosed
	case now.Ready:
		status.State = MCPReady
	case conn.IsFatal(now.Err):
		status.State = MCPFailed
	case conn.NeedsAuth(now.Err):
		status.State = MCPNeedsAuth
	default:
		status.State = MCPConnecting
	}
	if now.Err != nil && !closed {
		status.Err = c.server.hostError(now.Err)
	}
	return status
}

// ownedNames returns the names of the connection's tools, and whether Close has taken them away.
func (c *MCPConn) ownedNames() (names []string, closed bool) {
	r := c.registry
	r.mu.RLock()
	defer r.mu.RUnlock()
	for name, e := range c.owned {
		if r.entries[name] == e {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, c.closed
}
