package servicetest

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Cutter stands between one client and PostgreSQL, to break the connection in the middle of a commit.
type Cutter struct {
	// URL leads through the cutter.
	URL string
	// LoseReply cuts after the server has done the next commit, and LoseRequest before it hears of it.
	LoseReply, LoseRequest atomic.Bool
	// Silent drops all that the client sends, and leaves its connections open.
	Silent atomic.Bool
}

// NewCutter starts one that ends with the test.
func NewCutter(t testing.TB, databaseURL string) *Cutter {
	target, err := url.Parse(databaseURL)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	server := target.Host
	target.Host = listener.Addr().String()
	c := &Cutter{URL: target.String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go c.relay(client, server)
		}
	}()
	return c
}

func (c *Cutter) relay(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		defer server.Close()
		_, _ = io.Copy(unless{server, &c.Silent}, until{client, "commit\x00", &c.LoseRequest})
	}()
	_, _ = io.Copy(client, until{server, "COMMIT\x00", &c.LoseReply})
}

// until ends a stream before a message, once.
type until struct {
	from    io.Reader
	message string
	armed   *atomic.Bool
}

func (u until) Read(buffer []byte) (int, error) {
	n, err := u.from.Read(buffer)
	if bytes.Contains(buffer[:n], []byte(u.message)) && u.armed.CompareAndSwap(true, false) {
		return 0, io.EOF
	}
	return n, err
}

// unless passes bytes on, but not while it is silent.
type unless struct {
	to     io.Writer
	silent *atomic.Bool
}

func (u unless) Write(buffer []byte) (int, error) {
	if u.silent.Load() {
		return len(buffer), nil
	}
	return u.to.Write(buffer)
}
