package receive

// A sender with the wrong port or scheme never makes a request. Its mistake shows only in a connection's first bytes.

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"

	"google.golang.org/grpc/credentials"

	"github.com/tarnhq/tarn/internal/ingest/senders"
)

// The protocols of senders that did not get as far as one of Tarn's.
const (
	anyHTTP = "http"
	anyGRPC = "grpc"
)

var (
	errHTTPOnGRPC  = senders.HTTPOnGRPC.Wrap(errors.New("this is HTTP, on the port for gRPC"))
	errUnwantedTLS = senders.TLSFailed.Wrap(errors.New("the sender uses TLS, and this port has none"))
	errMissingTLS  = senders.TLSFailed.Wrap(errors.New("this port has TLS, and the sender does not use it"))
)

func startsTLS(first []byte) bool  { return bytes.HasPrefix(first, []byte("\x16\x03")) }
func startsGRPC(first []byte) bool { return bytes.HasPrefix(first, []byte("PRI *")) }
func startsPost(first []byte) bool { return bytes.HasPrefix(first, []byte("POST ")) }

func (s *Server) refuseConnection(conn net.Conn, protocol string, err error) {
	origin := senders.Origin{Protocol: protocol, Address: senders.AddressOf(conn.RemoteAddr())}
	senders.Refuse(s.Senders.Begin(context.Background(), origin), senders.Subject{}, err)
}

// plainStart is the first bytes of a sender that failed a handshake by not using TLS.
func plainStart(failure error) []byte {
	if plain, found := errors.AsType[tls.RecordHeaderError](failure); found {
		return plain.RecordHeader[:]
	}
	return nil
}

// handshakeMistake is nil for a connection that just ended, as a load balancer's check does.
func handshakeMistake(failure error) error {
	first := plainStart(failure)
	network, ofNetwork := errors.AsType[*net.OpError](failure)
	switch {
	case startsPost(first) || startsGRPC(first):
		return errMissingTLS
	case errors.Is(failure, io.EOF), ofNetwork && (network.Op == "read" || network.Op == "write"):
		return nil
	default:
		return senders.TLSFailed.Wrap(failure)
	}
}

// watchHandshake is the ConnState of an HTTP server.
func (s *Server) watchHandshake(conn net.Conn, state http.ConnState) {
	secure, isTLS := conn.(*tls.Conn)
	if state != http.StateClosed || !isTLS {
		return
	}
	failure := secure.Handshake() // it repeats the first result
	if failure == nil {
		return
	}
	mistake := handshakeMistake(failure)
	switch {
	case startsGRPC(plainStart(failure)):
		s.refuseConnection(conn, anyGRPC, errGRPCOnHTTP)
	case mistake != nil:
		s.refuseConnection(conn, anyHTTP, mistake)
	case secure.ConnectionState().Version != 0: // some senders hang up on a certificate with no alert
		s.refuseConnection(conn, anyHTTP, senders.TLSFailed.Wrap(errors.New("the sender hung up during the handshake")))
	}
}

// WatchHTTP reports senders that use TLS on an HTTP server's port that has none.
func (s *Server) WatchHTTP(listener net.Listener) net.Listener { return watchedListener{listener, s} }

type watchedListener struct {
	net.Listener
	server *Server
}

func (l watchedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if plain, isPlain := conn.(*net.TCPConn); isPlain {
		return &watchedConn{TCPConn: plain, server: l.server}, err
	}
	return conn, err
}

type watchedConn struct {
	*net.TCPConn
	server  *Server
	started bool
}

func (c *watchedConn) Read(into []byte) (int, error) {
	n, err := c.TCPConn.Read(into)
	if !c.started {
		c.started = true
		if startsTLS(into[:n]) {
			c.server.refuseConnection(c, anyHTTP, errUnwantedTLS)
		}
	}
	return n, err
}

// watchedCredentials do that for gRPC, whose connections must stay as they are for it to set their options.
type watchedCredentials struct {
	credentials.TransportCredentials
	server *Server
	hasTLS bool
}

func (c watchedCredentials) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	first := peek(conn)
	switch {
	case startsPost(first):
		c.server.refuseConnection(conn, anyHTTP, errHTTPOnGRPC)
	case startsTLS(first) && !c.hasTLS:
		c.server.refuseConnection(conn, anyGRPC, errUnwantedTLS)
	}
	opened, info, err := c.TransportCredentials.ServerHandshake(conn)
	if err == nil || startsPost(first) {
		return opened, info, err
	}
	mistake := handshakeMistake(err)
	switch {
	case strings.Contains(err.Error(), "ALPN"): // gRPC's words for a sender that does not offer HTTP/2
		c.server.refuseConnection(conn, anyHTTP, errHTTPOnGRPC)
	case mistake != nil:
		c.server.refuseConnection(conn, anyGRPC, mistake)
	}
	return opened, info, err
}

// peek waits, until the connection's deadline, for its first bytes, and leaves them to be read.
func peek(conn net.Conn) []byte {
	socket, isSocket := conn.(syscall.Conn)
	if !isSocket {
		return nil
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil
	}
	first := make([]byte, 5)
	n := 0
	_ = raw.Read(func(fd uintptr) (done bool) { // the next read fails too
		n, _, err = syscall.Recvfrom(int(fd), first, syscall.MSG_PEEK)
		return !errors.Is(err, syscall.EAGAIN)
	})
	return first[:max(n, 0)]
}
