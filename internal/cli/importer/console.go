package importer

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/tarnhq/tarn/internal/base/printable"
)

const (
	// maxLabelBytes leaves room for the bar on an 80-column terminal.
	maxLabelBytes = 32
	// noticeInterval keeps steady back-pressure or progress from flooding the output.
	noticeInterval = 10 * time.Second
)

// console writes whole, printable lines, and keeps them apart from the progress bar.
type console struct {
	stdout, stderr io.Writer
	terminal       bool
	bar            *progressbar.ProgressBar
	lastStepNotice time.Time

	mu             sync.Mutex // is for requests in flight together, which may each have something to say
	lastWaitNotice time.Time
}

func newConsole(stdout, stderr io.Writer) *console {
	file, ok := stderr.(*os.File)
	return &console{stdout: stdout, stderr: stderr, terminal: ok && term.IsTerminal(int(file.Fd()))}
}

func (c *console) result(format string, args ...any) { c.line(c.stdout, format, args...) }

func (c *console) problem(format string, args ...any) { c.line(c.stderr, format, args...) }

func (c *console) line(to io.Writer, format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bar != nil {
		_ = c.bar.Clear()
	}
	fmt.Fprintln(to, printable.String(fmt.Sprintf(format, args...)))
}

func (c *console) waiting(cause error, _ time.Duration) {
	if c.isDue(&c.lastWaitNotice) {
		c.problem("waiting to retry: %v", cause)
	}
}

// isDue reports that a notice was last given long enough ago, and takes it to be given now.
func (c *console) isDue(last *time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	due := time.Since(*last) >= noticeInterval
	if due {
		*last = time.Now()
	}
	return due
}

// startSteps begins the progress of a job that has so many.
func (c *console) startSteps(label string, steps int) {
	c.lastStepNotice = time.Now()
	if c.terminal && steps > 0 {
		c.startBar(label, int64(steps), false)
	}
}

// step moves the bar. With no terminal it prints a line now and then, since such a job can take hours.
func (c *console) step(format string, args ...any) {
	switch {
	case c.bar != nil:
		_ = c.bar.Add(1) // it fails only past its end
	case c.isDue(&c.lastStepNotice):
		c.problem(format, args...)
	}
}

// startProgress returns a reader that shows, on a terminal, how much of input has been read.
func (c *console) startProgress(label string, size int64, input io.Reader) io.Reader {
	if !c.terminal || size == 0 {
		return input
	}
	c.startBar(label, size, true)
	return progressReader{input, c.bar}
}

func (c *console) startBar(label string, size int64, inBytes bool) {
	c.bar = progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(c.stderr),
		progressbar.OptionSetDescription(printable.Excerpt(label, maxLabelBytes)),
		progressbar.OptionShowBytes(inBytes),
		progressbar.OptionSetWidth(16),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionClearOnFinish(),
	)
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
