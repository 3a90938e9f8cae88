//go:build darwin || freebsd || netbsd || openbsd

package cli

import "golang.org/x/sys/unix"

const terminalDevice = "/dev/tty"

// discardTypedAhead drops the input that waits in a terminal.
func discardTypedAhead(fd uintptr) error {
	return unix.IoctlSetPointerInt(int(fd), unix.TIOCFLUSH, unix.TCIFLUSH)
}
