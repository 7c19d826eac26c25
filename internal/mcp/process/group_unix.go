//go:build unix

package process

import (
	"os/exec"
	"syscall"
	"time"
)

// A group is a process group, which a launcher's children stay in.
type group struct{ id int }

func startGroup(cmd *exec.Cmd) (group, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return group{}, err
	}
	return group{cmd.Process.Pid}, nil
}

func (g group) signal(s syscall.Signal) (anyLeft bool) { return syscall.Kill(-g.id, s) == nil }

func (g group) terminate() { g.signal(syscall.SIGTERM) }
func (g group) kill()      { g.signal(syscall.SIGKILL) }

// finish ends what the first process has left behind. Orphans cannot be waited
// for, and count as members until init has reaped them, which it may never do.
func (g group) finish() {
	for _, s := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		left := g.signal(s)
		for deadline := time.Now().Add(drainTime); left && time.Now().Before(deadline); left = g.signal(0) {
			time.Sleep(5 * time.Millisecond)
		}
		if !left {
			return
		}
	}
}
