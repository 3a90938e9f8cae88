package cli

import "golang.org/x/sys/unix"

const terminalDevice = "/dev/tty"

// discardTypedAhead drops the input that waits in a terminal.
func discardTypedAhead(fd uintptr) error {
	return unix.IoctlSetInt(int(fd), unix.TCFLSH, unix.TCIFLUSH)
}
