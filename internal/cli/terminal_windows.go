package cli

import "golang.org/x/sys/windows"

const terminalDevice = "CONIN$"

// discardTypedAhead drops the input that waits in a console.
func discardTypedAhead(fd uintptr) error { return windows.FlushConsoleInputBuffer(windows.Handle(fd)) }
