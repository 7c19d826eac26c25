package toolreg

import (
	"slices"
)

// An MCPState says what an [MCPConn] is doing.
type MCPState string

// The states of a connection. It keeps trying in all but the last two.
const (
	MCPConnecting MCPState = "connecting" // for the first time, or again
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
	status := MCPStatus{
		State:        MCPState(now.State),
		Tools:        c.ownedNames(),
		Instructions: c.server.speaker.Secrets.InResults().Clean(now.Instructions),
	}
	if now.Err != nil {
		status.Err = c.server.hostError(now.Err)
	}
	return status
}

func (c *MCPConn) ownedNames() []string {
	r := c.registry
	r.mu.RLock()
	defer r.mu.RUnlock()
	var names []string
	for name, e := range c.owned {
		if r.entries[name] == e {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
