package importer

import "github.com/tarnhq/tarn/internal/otlp/otlpfile"

// These bound the lines for one file, whose requests tend to share their faults.
const (
	maxWarnings   = 3
	maxRejections = 20
)

// findings prints and counts what is wrong with one file, short of a break.
type findings struct {
	console *console
	name    string

	warnings, rejections int
	rejectedRecords      int
}

func (f *findings) warn(warning string) {
	f.warnings++
	switch {
	case f.warnings <= maxWarnings:
		f.console.problem("%s: warning: %s", f.name, warning)
	case f.warnings == maxWarnings+1:
		f.console.problem("%s: further warnings are not shown", f.name)
	}
}

func (f *findings) reject(records int, reasons []*otlpfile.Error) {
	f.rejectedRecords += records
	for _, reason := range reasons {
		f.tell(reason)
	}
}

func (f *findings) tell(rejection error) {
	f.rejections++
	switch {
	case f.rejections <= maxRejections:
		f.console.problem("%s: rejected: %v", f.name, rejection)
	case f.rejections == maxRejections+1:
		f.console.problem("%s: further rejections are not shown", f.name)
	}
}
