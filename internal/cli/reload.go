package cli

import (
	"context"
	"errors"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/fileprovider"
	"go.opentelemetry.io/collector/otelcol"
)

// reloader keeps Tarn running when SIGHUP brings a configuration that is invalid or cannot start.
// The Collector stops before it reads the new one, and gives up if that fails. So this remembers
// the files of the last that ran, and runs another Collector on them. Flags and variables cannot change.
type reloader struct {
	components func() (otelcol.Factories, error)
	// loading has the files of the present load, and good those of the one before.
	loading, good map[string]*confmap.Retrieved
	// reverting says that the next load is to use the good files, and reverted that the present one does.
	reverting, reverted bool

	lifecycle lifecycle
	drain     drain
}

// These start the Collector's errors for the two halves of a reload, which have no types.
const (
	failedStop  = "failed to shutdown the retiring config: "
	failedStart = "failed to setup configuration components: "
)

// survive runs one Collector after another, until one is told to stop, or fails with nothing to go back to.
func (r *reloader) survive(run func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		r.lifecycle.handleSignals()
		for {
			err := run(command, args)
			switch {
			case err == nil, r.lifecycle.isStopping() && errors.Is(err, context.Canceled):
				return nil
			case r.lifecycle.isStopping(), !r.lifecycle.isReloading():
				return err
			case strings.HasPrefix(err.Error(), failedStop):
				command.PrintErrln("The old configuration did not stop cleanly, and the reload goes on:", strings.TrimPrefix(err.Error(), failedStop))
			case r.reverted:
				return err
			default:
				command.PrintErrln("The new configuration was refused, so Tarn goes on with the old one:", strings.TrimPrefix(err.Error(), failedStart))
				r.reverting = true
				runtime.GC() // closes the port of a server whose certificate did not load, which the Collector leaves open
			}
		}
	}
}

// beginLoad is what the Collector calls first in each load. Unless it is reverting, the load before it
// has run, so that one's files are known to be good.
func (r *reloader) beginLoad() (otelcol.Factories, error) {
	if r.lifecycle.isStopping() {
		return otelcol.Factories{}, context.Canceled
	}
	r.lifecycle.beginStart()
	r.reverted = r.reverting
	if r.reverting {
		r.loading = r.good
		r.reverting = false
	} else {
		r.good = r.loading
		r.loading = map[string]*confmap.Retrieved{}
	}
	factories, err := r.components()
	for name, factory := range factories.Receivers {
		factories.Receivers[name] = r.drain.bound(factory)
	}
	return factories, err
}

func (r *reloader) files() confmap.ProviderFactory {
	return confmap.NewProviderFactory(func(settings confmap.ProviderSettings) confmap.Provider {
		return rememberedFiles{fileprovider.NewFactory().Create(settings), r}
	})
}

// rememberedFiles reads a file once in each load.
type rememberedFiles struct {
	confmap.Provider
	reloader *reloader
}

func (f rememberedFiles) Retrieve(ctx context.Context, uri string, watcher confmap.WatcherFunc) (*confmap.Retrieved, error) {
	if content, found := f.reloader.loading[uri]; found {
		return content, nil
	}
	content, err := f.Provider.Retrieve(ctx, uri, watcher)
	if err == nil && f.reloader.loading != nil { // a subcommand may read without a load
		f.reloader.loading[uri] = content
	}
	return content, err
}
