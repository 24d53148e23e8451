package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/fileprovider"
	"go.opentelemetry.io/collector/confmap/provider/yamlprovider"

	"github.com/tarnhq/tarn/extension/controlextension"
	"github.com/tarnhq/tarn/extension/lakeextension"
	"github.com/tarnhq/tarn/internal/storage/lake"
)

// location is where a lake and its application state are.
type location struct {
	lake.Options
	controlURL string
	// secretKey is the control extension's setting.
	secretKey string
	// extensions is that section of the configuration, or nil if none was given.
	extensions *confmap.Conf
	// explicit says that the user chose it, and did not leave it to the default.
	explicit bool
}

func providers(files confmap.ProviderFactory) []confmap.ProviderFactory {
	return []confmap.ProviderFactory{envprovider.NewFactory(), files, yamlprovider.NewFactory()}
}

// locate reads the server's configuration files. With none, the lake is wholly in TARN_DATA_DIR.
func locate(ctx context.Context, configs []string) (location, error) {
	if len(configs) == 0 {
		directory := os.Getenv("TARN_DATA_DIR")
		return location{Options: lake.Options{Directory: cmp.Or(directory, "./data")}, secretKey: os.Getenv("TARN_SECRET_KEY"), explicit: directory != ""}, nil
	}
	resolver, err := confmap.NewResolver(confmap.ResolverSettings{URIs: configs, ProviderFactories: providers(fileprovider.NewFactory()), DefaultScheme: "env"})
	if err != nil {
		return location{}, err
	}
	all, err := resolver.Resolve(ctx)
	if err != nil {
		return location{}, err
	}
	lakeConfig := lakeextension.NewFactory().CreateDefaultConfig().(*lakeextension.Config)
	if err := readSection(all, "extensions::lake", lakeConfig); err != nil {
		return location{}, err
	}
	controlConfig := controlextension.NewFactory().CreateDefaultConfig().(*controlextension.Config)
	if err := readSection(all, "extensions::control", controlConfig); err != nil {
		return location{}, err
	}
	extensions, err := all.Sub("extensions")
	if err != nil {
		return location{}, err
	}
	return location{
		extensions: extensions,
		Options:    lake.Options{Directory: lakeConfig.Directory, Storage: lakeConfig.Storage(), CatalogURL: string(lakeConfig.Catalog)},
		controlURL: string(controlConfig.Database),
		secretKey:  string(controlConfig.SecretKey),
		explicit:   true,
	}, nil
}

// readSection fills in and validates one component's settings, as the Collector would.
func readSection(all *confmap.Conf, key string, config component.Config) error {
	section, err := all.Sub(key)
	if err == nil {
		err = cmp.Or(section.Unmarshal(config), confmap.Validate(config))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

// checkExists keeps a command from creating a lake by accident. A lake in a bucket needs nothing in the directory.
func (at location) checkExists() error {
	if at.Storage.S3.Bucket == "" && !lake.Directory(at.Directory).Exists() {
		return fmt.Errorf("there is no lake in %s; set TARN_DATA_DIR to a data directory, or unset it and set TARN_HTTP to a running Tarn", at.Directory)
	}
	return nil
}
