package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"io/fs"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"mrfs/store"
)

const (
	// An upload has at most maxParts, and its size is not known at the start. So
	// parts double after each partsPerSize: 8 MiB parts reach 2.4 TiB that way.
	maxParts, partsPerSize, maxDoublings = 10_000, 1000, 6
	// A writer has at most partsAtOnce under way, and all together maxSending bytes.
	partsAtOnce, maxSending = 8, 256 << 20
)

func (l limits) partSize(earlier int) int {
	return l.firstPart << min(earlier/partsPerSize, maxDoublings)
}

// A writer sends its parts while the next is being written.
type writer struct {
	store *Store
	// showAtFinish is set for Create. Such a file of one part needs no upload.
	showAtFinish bool
	upload       store.Upload
	ticket       ticket

	part    []byte
	etags   []*string
	spare   chan []byte
	senders *errgroup.Group
	sending context.Context // ends with the first part that fails
	cancel  context.CancelFunc
	err     error
}

// Create implements [store.Store].
func (s *Store) Create(loc string) (store.Writer, error) { return s.newWriter(loc, true) }

// Upload implements [store.ObjectStore].
func (s *Store) Upload(loc string) (store.UploadWriter, error) { return s.newWriter(loc, false) }

func (s *Store) newWriter(loc string, showAtFinish bool) (store.UploadWriter, error) {
	if _, key := cut(loc); key == "" || !validKey(key) {
		return nil, pathError("create", loc, because(fs.ErrInvalid, "a key must be UTF-8, of 1 to %d bytes; choose another name", maxKey))
	}
	w := &writer{
		store: s, showAtFinish: showAtFinish, upload: store.Upload{Path: loc}, ticket: ticket{Mark: rand.Text()},
		spare: make(chan []byte, 2),
	}
	ctx, cancel := context.WithCancel(s.ctx)
	w.senders, w.sending = errgroup.WithContext(ctx)
	w.senders.SetLimit(partsAtOnce)
	w.cancel = cancel
	return w, nil
}

func (w *writer) Upload() store.Upload { return w.upload }

func (w *writer) Write(p []byte) (done int, err error) {
	for w.err == nil && done < len(p) {
		room := w.store.limits.partSize(len(w.etags)) - len(w.part)
		if room == 0 {
			w.err = w.send()
			continue
		}
		n := min(room, len(p)-done)
		if cap(w.part)-len(w.part) < n {
			// By itself append would copy a large part many times over.
			w.part = slices.Grow(w.part, min(room, max(n, 3*len(w.part))))
		}
		w.part = append(w.part, p[done:done+n]...)
		done += n
	}
	w.upload.Size += int64(done)
	return done, w.err
}

// send starts the present part on its way.
func (w *writer) send() error {
	if len(w.etags) == maxParts {
		return pathError("write", w.upload.Path, because(fs.ErrInvalid, "an object can hold at most 2.4 TiB; write more, smaller files"))
	}
	if w.ticket.ID == "" {
		if err := w.begin(); err != nil {
			return err
		}
	}
	part, etag := w.part, new(string)
	weight := int64(min(len(part), maxSending))
	if err := w.store.sending.Acquire(w.sending, weight); err != nil {
		return cmp.Or(w.senders.Wait(), err)
	}
	w.etags = append(w.etags, etag)
	number := int32(len(w.etags))
	w.senders.Go(func() error {
		defer w.store.sending.Release(weight)
		return w.sendPart(number, part, etag)
	})
	select {
	case w.part = <-w.spare:
	default:
		w.part = nil
	}
	return nil
}

func (w *writer) sendPart(number int32, part []byte, etag *string) error {
	view := &Store{w.store.service, w.sending}
	return view.call("write", w.upload.Path, func(r request) error {
		sent, err := r.api.UploadPart(r.ctx, &s3.UploadPartInput{
			Bucket: r.bucket, Key: r.key, UploadId: &w.ticket.ID, PartNumber: &number, Body: bytes.NewReader(part),
		}, withMD5)
		if err != nil {
			return err
		}
		*etag = aws.ToString(sent.ETag)
		// The connection of a failed try may still be reading the buffer.
		if r.earlier == 0 {
			select {
			case w.spare <- part[:0]:
			default:
			}
		}
		return nil
	})
}

func (w *writer) begin() error {
	return w.store.call("create", w.upload.Path, func(r request) error {
		w.upload.Strays = r.earlier > 0
		begun, err := r.api.CreateMultipartUpload(r.ctx, &s3.CreateMultipartUploadInput{Bucket: r.bucket, Key: r.key, Metadata: marked(w.ticket.Mark)})
		if err == nil {
			w.ticket.ID = aws.ToString(begun.UploadId)
		}
		return err
	})
}

func (w *writer) Finish() error {
	defer w.cancel()
	if w.showAtFinish && w.err == nil && len(w.etags) == 0 {
		return w.store.putNew(w.upload.Path, w.part, w.ticket.Mark)
	}
	// An empty file has one empty part.
	err := w.err
	if err == nil {
		err = w.send()
	}
	if err = cmp.Or(w.senders.Wait(), err); err == nil {
		w.ticket.ETags = aws.ToStringSlice(w.etags)
		w.upload.Ticket = w.ticket.String()
	}
	if err == nil && w.showAtFinish {
		err = w.store.Complete(w.upload, false)
	}
	if err != nil {
		w.Abort()
	}
	w.part, w.spare = nil, nil
	return err
}

// Abort ignores errors: what it leaves, AbortAll finds.
func (w *writer) Abort() {
	w.cancel()
	_ = w.senders.Wait()
	if w.ticket.ID != "" {
		_ = w.store.uncancelled().abort(w.upload.Path, w.ticket.ID)
	}
}
