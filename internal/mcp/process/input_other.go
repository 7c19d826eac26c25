//go:build !linux

package process

import "os"

// unread returns 0, since only Linux tells a writer how many bytes wait in its pipe.
func unread(*os.File) int { return 0 }
