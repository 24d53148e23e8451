package notifytest

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/require"
)

// MailPassword is the one that a Mailbox accepts.
const MailPassword = "mail-hush"

// Mail is a message as its reader sees it.
type Mail struct {
	Header        mail.Header
	Subject, Text string
	// User has logged in, if anyone has.
	User       string
	Recipients []string
	Encrypted  bool
}

// Mailbox is an SMTP server.
type Mailbox struct {
	Inbox[Mail]
	Address string
}

// ListenSMTP starts one. With a configuration it offers STARTTLS, or speaks only TLS if that is implicit.
func ListenSMTP(t testing.TB, address string, security *tls.Config, implicit bool) *Mailbox {
	listener, err := net.Listen("tcp", address)
	require.NoError(t, err)
	box := &Mailbox{Inbox: Inbox[Mail]{t: t}, Address: listener.Addr().String()}
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) { return &conversation{box: box, conn: c}, nil }))
	server.AllowInsecureAuth, server.TLSConfig = true, security
	if implicit {
		listener = tls.NewListener(listener, security)
	}
	go func() { _ = server.Serve(listener) }() // it ends when it is closed
	t.Cleanup(func() { _, _ = server.Close(), listener.Close() })
	return box
}

type conversation struct {
	box  *Mailbox
	conn *smtp.Conn
	mail Mail
}

func (c *conversation) AuthMechanisms() []string { return []string{sasl.Plain} }

func (c *conversation) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		c.mail.User = user
		if password != MailPassword {
			return errors.New("the password " + password + " is wrong") // as a careless server might
		}
		return nil
	}), nil
}

func (c *conversation) Mail(string, *smtp.MailOptions) error { return nil }

func (c *conversation) Rcpt(to string, _ *smtp.RcptOptions) error {
	c.mail.Recipients = append(c.mail.Recipients, to)
	return nil
}

func (c *conversation) Data(content io.Reader) error {
	raw, readErr := io.ReadAll(content)
	message, err := mail.ReadMessage(bytes.NewReader(raw))
	if err := errors.Join(readErr, err); err != nil {
		return err
	}
	text, textErr := io.ReadAll(quotedprintable.NewReader(message.Body))
	c.mail.Header, c.mail.Text = message.Header, string(text)
	c.mail.Subject, err = new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
	_, c.mail.Encrypted = c.conn.TLSConnectionState()
	c.box.add(c.mail)
	return errors.Join(textErr, err)
}

func (c *conversation) Reset() { c.mail.Recipients = nil }

func (c *conversation) Logout() error { return nil }
