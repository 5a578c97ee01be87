package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"mrfs/internal/input/readahead"
	"mrfs/store"
)

// progressStep is how much of a range arrives before its readers hear of it.
const progressStep = 256 << 10

// A file is one version of an object.
type file struct {
	*readahead.File
	service *service
	info    store.Info
}

var _ store.Prefetcher = (*file)(nil)

// Open opens the version that the object has now.
func (s *Store) Open(loc string) (store.File, error) {
	info, err := s.statObject("open", loc)
	if err != nil {
		return nil, err
	}
	return s.OpenVersion(info)
}

// Get implements [store.ObjectStore].
func (s *Store) Get(loc string) (data []byte, err error) {
	err = s.call("read", loc, func(r request) error {
		got, err := r.api.GetObject(r.ctx, &s3.GetObjectInput{Bucket: r.bucket, Key: r.key})
		if err != nil {
			return err
		}
		defer got.Body.Close()
		if data, err = io.ReadAll(got.Body); err != nil {
			return fmt.Errorf("%w: %w", errAgain, err)
		}
		return nil
	})
	return data, err
}

// OpenVersion implements [store.VersionOpener].
func (s *Store) OpenVersion(info store.Info) (store.File, error) {
	f := &file{service: s.service, info: info}
	f.File = s.reads.Open(s.ctx, info.Version+" "+info.Path, info.Size, f.fetch)
	return f, nil
}

func (f *file) Stat() (store.Info, error) { return f.info, nil }

// fetch goes on from where a connection broke. Each gain renews its patience.
func (f *file) fetch(ctx context.Context, p []byte, off int64, arrived func(n int)) error {
	view := &Store{f.service, ctx}
	for done := 0; done < len(p); {
		err := view.call("read", f.info.Path, func(r request) error {
			body, err := f.get(r, off+int64(done), int64(len(p)-done))
			if err != nil {
				return err
			}
			defer body.Close()
			before := done
			for err == nil && done < len(p) {
				var n int
				n, err = io.ReadFull(body, p[done:min(done+progressStep, len(p))])
				done += n
				arrived(done)
			}
			if done > before {
				return nil
			}
			return fmt.Errorf("%w: %w", errAgain, err)
		})
		if errors.Is(err, errPrecondition) {
			return pathError("read", f.info.Path, store.ErrReplaced)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// get checks the reply too, since a server may ignore If-Match or Range.
func (f *file) get(r request, off, length int64) (io.ReadCloser, error) {
	span := fmt.Sprintf("%d-%d", off, off+length-1)
	query := &s3.GetObjectInput{Bucket: r.bucket, Key: r.key, Range: new("bytes=" + span)}
	if !strings.HasPrefix(f.info.Version, noETag) {
		query.IfMatch = new(`"` + f.info.Version + `"`)
	}
	got, err := r.api.GetObject(r.ctx, query)
	if err != nil && replyOf(err).code == "InvalidRange" {
		return nil, refusals["PreconditionFailed"]
	}
	if err != nil {
		return nil, err
	}
	whole := got.ContentRange == nil && off == 0 && aws.ToInt64(got.ContentLength) == f.info.Size
	switch {
	case describe("", f.info.Size, got.LastModified, got.ETag).Version != f.info.Version:
		err = refusals["PreconditionFailed"]
	case whole, aws.ToString(got.ContentRange) == fmt.Sprintf("bytes %s/%d", span, f.info.Size):
		return got.Body, nil
	case got.ContentRange == nil:
		err = because(fs.ErrInvalid, "the server ignores the range in a request; check AWS_ENDPOINT_URL, and any proxy on the way")
	default:
		err = refusals["PreconditionFailed"]
	}
	_ = got.Body.Close()
	return nil, err
}
