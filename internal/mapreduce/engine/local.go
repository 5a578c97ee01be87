package engine

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// local runs workers in this process, in order.
type local struct{}

func (local) Run(ctx context.Context, batch Batch) error {
	var workers errgroup.Group
	workers.SetLimit(max(batch.AtOnce, 1))
	for i := 0; i < batch.Size && ctx.Err() == nil; i++ {
		workers.Go(func() error {
			batch.Work(ctx, i)
			return nil
		})
	}
	return workers.Wait()
}
