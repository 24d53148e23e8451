package notify

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strconv"

	"github.com/wneessen/go-mail"
)

// The values of Email.TLS.
const (
	startTLS    = "starttls"
	implicitTLS = "implicit"
	noTLS       = "none"
)

const subjectLimit = 200

// mailTLS is the base of every SMTP connection's settings. Tests give it their authority.
var mailTLS = &tls.Config{MinVersion: tls.VersionTLS12}

func (e *Email) hostAndPort() (string, int, error) {
	host, portText, err := net.SplitHostPort(e.Server)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil || host == "" || port == 0 {
		return "", 0, errors.New("the server is not a host and a port")
	}
	return host, int(port), nil
}

// sendEmail sends plain text, in which no markup means anything.
func sendEmail(ctx context.Context, c Channel, id string, n Notice) error {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := errors.Join(message.From(c.Email.From), message.To(c.Email.To...)); err != nil {
		return err
	}
	message.Subject(shorten(n.title(), subjectLimit))
	message.SetMessageIDWithValue(id + "@tarn")
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	body := n.body() + "\n"
	if n.Link != "" {
		body += "\n" + n.Link + "\n"
	}
	message.SetBodyString(mail.TypeTextPlain, body)
	client, err := c.Email.client(ctx)
	if err != nil {
		return err
	}
	if err := client.DialAndSendWithContext(ctx, message); err != nil && !message.IsDelivered() {
		return err
	}
	return nil
}

// client returns an SMTP client whose connection is closed when ctx ends, even in the middle of a command.
func (e *Email) client(ctx context.Context) (*mail.Client, error) {
	host, port, err := e.hostAndPort()
	if err != nil {
		return nil, err
	}
	security := mailTLS.Clone()
	security.ServerName = host
	dial := func(dialling context.Context, network, _ string) (conn net.Conn, err error) {
		if e.TLS == implicitTLS {
			conn, err = (&tls.Dialer{NetDialer: dialer, Config: security}).DialContext(dialling, network, e.Server)
		} else {
			conn, err = dialer.DialContext(dialling, network, e.Server)
		}
		if err == nil {
			context.AfterFunc(ctx, func() { _ = conn.Close() })
		}
		return conn, err
	}
	policy := mail.TLSMandatory
	auth := mail.SMTPAuthAutoDiscover
	if e.TLS == implicitTLS || e.TLS == noTLS {
		policy = mail.NoTLS
		auth = mail.SMTPAuthPlain // the library discovers PLAIN only over TLS that it began
	}
	options := []mail.Option{mail.WithPort(port), mail.WithTLSPolicy(policy), mail.WithTLSConfig(security), mail.WithDialContextFunc(dial), mail.WithTimeout(attemptTimeout)}
	if e.Username != "" {
		options = append(options, mail.WithSMTPAuth(auth), mail.WithUsername(e.Username), mail.WithPassword(e.Password))
	}
	return mail.NewClient(host, options...)
}
