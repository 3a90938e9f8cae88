package lab

import (
	"net"
	"sync"
)

// valve is a listener whose connections can be cut or frozen below TLS, where HTTP/2 cannot
// answer pings on their behalf.
type valve struct {
	net.Listener

	mu      sync.Mutex
	changed *sync.Cond
	mode    Mode
	open    map[*valvedConn]bool
}

func newValve(listener net.Listener) *valve {
	v := &valve{Listener: listener, open: map[*valvedConn]bool{}}
	v.changed = sync.NewCond(&v.mu)
	return v
}

func (v *valve) current() Mode {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.mode
}

func (v *valve) set(mode Mode) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.mode = mode
	if mode == Refuse || mode == Throttle {
		for conn := range v.open {
			reset(conn.Conn)
		}
		clear(v.open)
	}
	v.changed.Broadcast()
}

// Accept keeps the port even while it refuses: once released, another process could take it.
func (v *valve) Accept() (net.Conn, error) {
	for {
		conn, err := v.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if admitted := v.admit(conn); admitted != nil {
			return admitted, nil
		}
		reset(conn)
	}
}

func (v *valve) admit(conn net.Conn) *valvedConn {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.mode == Refuse {
		return nil
	}
	admitted := &valvedConn{conn, v}
	v.open[admitted] = true
	return admitted
}

func reset(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}

type valvedConn struct {
	net.Conn
	valve *valve
}

func (c *valvedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.hold()
	return n, err
}

func (c *valvedConn) Write(p []byte) (int, error) {
	c.hold()
	return c.Conn.Write(p)
}

func (c *valvedConn) Close() error {
	c.valve.mu.Lock()
	defer c.valve.mu.Unlock()
	delete(c.valve.open, c)
	c.valve.changed.Broadcast()
	return c.Conn.Close()
}

// hold blocks while the valve is silent and the connection is open.
func (c *valvedConn) hold() {
	c.valve.mu.Lock()
	defer c.valve.mu.Unlock()
	for c.valve.mode == Silent && c.valve.open[c] {
		c.valve.changed.Wait()
	}
}
