package controlextension

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/tarnhq/tarn/internal/control/documents"
	"github.com/tarnhq/tarn/internal/control/secrets"
)

// keyRetryInterval is how often a node asks again for the key in a bucket that did not answer.
const keyRetryInterval = 2 * time.Second

// prepareSecrets never prevents a start: a full disk or a lost key must not stop ingest, or the UI in which it is mended.
func (e *controlExtension) prepareSecrets(ctx context.Context, source documents.KeySource) {
	keys, err := source.Load(ctx, e.parts.Store)
	if err != nil {
		e.logger.Error("A key of channels' secrets could not be read or made.", zap.Error(err))
	}
	e.useKeys(ctx, keys)
	if errors.Is(err, secrets.ErrBucket) {
		e.running.Go(func() { e.awaitBucketKey(e.background, source) })
	}
}

func (e *controlExtension) awaitBucketKey(ctx context.Context, source documents.KeySource) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(keyRetryInterval):
		}
		keys, err := source.Load(ctx, e.parts.Store)
		if len(keys) > 0 && !errors.Is(err, secrets.ErrBucket) {
			e.logger.Info("The key of channels' secrets has been read from the bucket.")
			e.useKeys(ctx, keys)
			return
		}
	}
}

func (e *controlExtension) useKeys(ctx context.Context, keys secrets.Keys) {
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
