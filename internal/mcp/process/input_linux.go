package process

import (
	"os"

	"golang.org/x/sys/unix"
)

// unread returns how many bytes wait in a pipe, or 0 if that is not known.
func unread(pipe *os.File) (n int) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) })
	}
	return n
}
