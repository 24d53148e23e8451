package controlextension

import (
	"context"
	"errors"

	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/control/documents"
	"github.com/tarnhq/tarn/internal/control/secrets"
)

// prepareSecrets never prevents a start: a full disk or a lost key must not stop ingest, or the UI in which it is mended.
func (e *controlExtension) prepareSecrets(ctx context.Context, source documents.KeySource) {
	keys, err := source.Load(ctx, e.parts.Store)
	if err != nil {
		e.logger.Error("A key of channels' secrets could not be read or made.", zap.Error(err))
	}
	docs := e.parts.Documents.WithKeys(keys)
	if err := errors.Join(docs.EncryptClear(ctx), docs.Rekey(ctx)); err != nil {
		e.logger.Error("Channels' secrets could not all be encrypted. The next start tries again.", zap.Error(err))
	}
	unreadable, inClear, err := docs.Problems(ctx)
	if err != nil {
		e.logger.Error("Channels' secrets could not be checked.", zap.Error(err))
	}
	for _, document := range unreadable {
		e.logger.Error("Nothing can be sent to " + document.String() + ": " + document.Problem + ".")
	}
	if len(keys) == 0 && len(inClear) > 0 {
		e.logger.Error("These channels work, but their secrets are still in clear, and cannot be changed.", zap.Stringers("channels", inClear), zap.Error(secrets.ErrNoKey))
	}
}
