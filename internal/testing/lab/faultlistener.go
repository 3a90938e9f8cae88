package lab

import (
	"net"
	"sync"
)

// faultListener is a listener whose connections can be cut or frozen below TLS, where HTTP/2 cannot
// answer pings on their behalf.
type faultListener struct {
	net.Listener

	mu      sync.Mutex
	changed *sync.Cond
	mode    Mode
	open    map[*faultConn]bool
}

func newFaultListener(listener net.Listener) *faultListener {
	f := &faultListener{Listener: listener, open: map[*faultConn]bool{}}
	f.changed = sync.NewCond(&f.mu)
	return f
}

func (f *faultListener) current() Mode {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.mode
}

func (f *faultListener) set(mode Mode) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.mode = mode
	if mode == Refuse || mode == Throttle {
		for conn := range f.open {
			reset(conn.Conn)
		}
		clear(f.open)
	}
	f.changed.Broadcast()
}

// Accept keeps the port even while it refuses: once released, another process could take it.
func (f *faultListener) Accept() (net.Conn, error) {
	for {
		conn, err := f.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if admitted := f.admit(conn); admitted != nil {
			return admitted, nil
		}
		reset(conn)
	}
}

func (f *faultListener) admit(conn net.Conn) *faultConn {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.mode == Refuse {
		return nil
	}
	admitted := &faultConn{conn, f}
	f.open[admitted] = true
	return admitted
}

func reset(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}

type faultConn struct {
	net.Conn
	listener *faultListener
}

func (c *faultConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.hold()
	return n, err
}

func (c *faultConn) Write(p []byte) (int, error) {
	c.hold()
	return c.Conn.Write(p)
}

func (c *faultConn) Close() error {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	delete(c.listener.open, c)
	c.listener.changed.Broadcast()
	return c.Conn.Close()
}

// hold blocks while the listener is silent and the connection is open.
func (c *faultConn) hold() {
	c.listener.mu.Lock()
	defer c.listener.mu.Unlock()
	for c.listener.mode == Silent && c.listener.open[c] {
		c.listener.changed.Wait()
	}
}
