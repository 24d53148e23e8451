package importer

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/tarnhq/tarn/internal/base/printable"
)

const (
	// maxLabelBytes leaves room for the bar on an 80-column terminal.
	maxLabelBytes = 32
	// waitNoticeInterval keeps steady back-pressure from flooding the output.
	waitNoticeInterval = 10 * time.Second
)

// console writes whole, printable lines, and keeps them apart from the progress bar.
type console struct {
	stdout, stderr io.Writer
	terminal       bool
	bar            *progressbar.ProgressBar
	lastWaitNotice time.Time
}

func newConsole(stdout, stderr io.Writer) *console {
	file, ok := stderr.(*os.File)
	return &console{stdout: stdout, stderr: stderr, terminal: ok && term.IsTerminal(int(file.Fd()))}
}

func (c *console) result(format string, args ...any) { c.line(c.stdout, format, args...) }

func (c *console) problem(format string, args ...any) { c.line(c.stderr, format, args...) }

func (c *console) line(to io.Writer, format string, args ...any) {
	if c.bar != nil {
		_ = c.bar.Clear()
	}
	fmt.Fprintln(to, printable.String(fmt.Sprintf(format, args...)))
}

func (c *console) waiting(cause error, _ time.Duration) {
	if time.Since(c.lastWaitNotice) >= waitNoticeInterval {
		c.lastWaitNotice = time.Now()
		c.problem("waiting to retry: %v", cause)
	}
}

// startProgress returns a reader that shows, on a terminal, how much of input has been read.
func (c *console) startProgress(label string, size int64, input io.Reader) io.Reader {
	if !c.terminal || size == 0 {
		return input
	}
	c.bar = progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(c.stderr),
		progressbar.OptionSetDescription(printable.Excerpt(label, maxLabelBytes)),
		progressbar.OptionShowBytes(true),
		progressbar.OptionSetWidth(16),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionClearOnFinish(),
	)
	return progressReader{input, c.bar}
}

func (c *console) endProgress() {
	if c.bar != nil {
		_ = c.bar.Clear()
		c.bar = nil
	}
}

type progressReader struct {
	input io.Reader
	bar   *progressbar.ProgressBar
}

func (p progressReader) Read(buffer []byte) (int, error) {
	n, err := p.input.Read(buffer)
	// The bar fails when a file grows while it is read, which is no reason to stop.
	_ = p.bar.Add(n)
	return n, err
}
