package replay

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tarnhq/tarn/internal/cli/demo"
	"github.com/tarnhq/tarn/internal/otlp/otlpdata"
	"github.com/tarnhq/tarn/internal/otlp/otlpfile"
)

var captures = map[otlpdata.Signal]string{
	otlpdata.Traces:  "demo-2024-12-traces.pb.zst",
	otlpdata.Logs:    "demo-2024-11-logs.jsonl.gz",
	otlpdata.Metrics: "host-and-collector-metrics.jsonl.gz",
}

// An Input is the telemetry of one signal from which a Load is made.
type Input struct {
	Name     string
	Signal   otlpdata.Signal
	Requests []otlpdata.Request
}

// ReadInput reads the signal's capture from a directory, or generates the demo shop if it is not there.
func ReadInput(dir string, signal otlpdata.Signal) (Input, error) {
	path := filepath.Join(dir, captures[signal])
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return DemoInput(signal)
	}
	requests, err := otlpfile.ReadAll(path)
	return Input{captures[signal], signal, requests}, err
}

// DemoInput comes close to the capture of traces in its numbers of spans and of requests.
func DemoInput(signal otlpdata.Signal) (Input, error) {
	const length, perRequest = 18 * time.Minute, 2 * time.Second
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	end := start.Add(length)
	generator, err := demo.New(demo.Config{Seed: 1, Start: start, Incident: demo.DefaultIncident(end)})
	if err != nil {
		return Input{}, err
	}
	input := Input{Name: "the demo generator's " + signal.String(), Signal: signal}
	for generator.Now().Before(end) {
		for _, request := range generator.Advance(generator.Now().Add(perRequest)).Requests() {
			if request.Signal == signal && request.Records() > 0 {
				input.Requests = append(input.Requests, request)
			}
		}
	}
	return input, nil
}
