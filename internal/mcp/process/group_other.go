//go:build !unix && !windows

package process

import (
	"os"
	"os/exec"
)

// A group is the one process, where the system has no groups.
type group struct{ process *os.Process }

func startGroup(cmd *exec.Cmd) (group, error) {
	err := cmd.Start()
	return group{cmd.Process}, err
}

func (g group) kill()      { _ = g.process.Kill() }
func (g group) terminate() { g.kill() }
func (g group) finish()    {}
