package s3

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"mrfs/store"
)

// Each object that we create has a random mark in its metadata. After a lost
// reply, that tells our own write from another's. An ETag cannot: equal bytes
// share one, and with some kinds of encryption it cannot be foreseen.
const markName = "mrfs-mark"

func marked(mark string) map[string]string { return map[string]string{markName: mark} }

var errTaken = because(fs.ErrExist, "an object has this name already")

// A ticket is what completes an upload.
type ticket struct {
	Mark, ID string
	ETags    []string
}

// String puts each field on a line. All come from headers or are sent in them, so none holds a line end.
func (t ticket) String() string { return t.Mark + "\n" + t.ID + "\n" + strings.Join(t.ETags, "\n") }

func ticketOf(u store.Upload) (ticket, error) {
	fields := strings.Split(u.Ticket, "\n")
	if len(fields) < 3 {
		return ticket{}, pathError("read the ticket for", u.Path, fs.ErrInvalid)
	}
	return ticket{fields[0], fields[1], fields[2:]}, nil
}

func withMD5(o *s3.Options) {
	o.APIOptions = append(o.APIOptions, smithyhttp.AddContentChecksumMiddleware)
}

// put sends a whole object, under the conditions that query has.
func (r request) put(query s3.PutObjectInput, data []byte) error {
	query.Bucket, query.Key, query.Body = r.bucket, r.key, bytes.NewReader(data)
	_, err := r.api.PutObject(r.ctx, &query, withMD5)
	return err
}

// Put implements [store.ObjectStore].
func (s *Store) Put(loc string, data []byte) error {
	return s.call("write", loc, func(r request) error { return r.put(s3.PutObjectInput{}, data) })
}

func (s *Store) putNew(loc string, data []byte, mark string) error {
	return s.call("create", loc, func(r request) error {
		err := r.put(s3.PutObjectInput{IfNoneMatch: new("*"), Metadata: marked(mark)}, data)
		if err == nil || replyOf(err).code != "PreconditionFailed" {
			return err
		}
		// Even a first try may have been sent twice, by a proxy or by net/http.
		if ours, err := r.hasMark(mark); ours || err != nil {
			return err
		}
		return errTaken
	})
}

func (r request) hasMark(mark string) (bool, error) {
	head, err := r.head()
	if err != nil && replyOf(err).code == "NotFound" {
		return false, nil
	}
	return err == nil && head.Metadata[markName] == mark, err
}

// A completion whose reply was lost may still be under way, with its upload gone
// and its object not yet there. It gets this many tries to appear.
const triesToAppear = 7

// A gateway to a disk is silent while it copies the parts into one file. It is
// taken to manage this many bytes a second, with other completions under way.
const slowestJoin = 10 << 20

// Complete implements [store.ObjectStore]. It goes by the object that results,
// since servers differ in how they answer for an upload that is no more.
func (s *Store) Complete(u store.Upload, overwrite bool) error {
	t, err := ticketOf(u)
	if err != nil {
		return err
	}
	query := &s3.CompleteMultipartUploadInput{UploadId: &t.ID, MultipartUpload: &types.CompletedMultipartUpload{}}
	for i := range t.ETags {
		query.MultipartUpload.Parts = append(query.MultipartUpload.Parts, types.CompletedPart{PartNumber: new(int32(i + 1)), ETag: &t.ETags[i]})
	}
	if !overwrite {
		query.IfNoneMatch = new("*")
	}
	return s.call("complete", u.Path, func(r request) error {
		query.Bucket, query.Key = r.bucket, r.key
		_, err := r.api.CompleteMultipartUpload(r.ctx, query, s.limits.slowly(time.Duration(u.Size/slowestJoin)*time.Second))
		code := replyOf(err).code
		if err != nil && code != "NoSuchUpload" && code != "PreconditionFailed" && code != "InvalidPart" {
			return err
		}
		switch ours, err := r.hasMark(t.Mark); {
		case ours || err != nil:
			return err
		case code == "PreconditionFailed":
			return errTaken
		case r.earlier > 0 && r.earlier < triesToAppear:
			return fmt.Errorf("%w: the object has not appeared", errAgain)
		}
		return refusals["NoSuchUpload"]
	})
}

// CheckUpload implements [store.ObjectStore].
func (s *Store) CheckUpload(u store.Upload) error {
	t, err := ticketOf(u)
	if err != nil {
		return err
	}
	return s.call("check", u.Path, func(r request) error {
		_, err := r.api.ListParts(r.ctx, &s3.ListPartsInput{Bucket: r.bucket, Key: r.key, UploadId: &t.ID, MaxParts: new(int32(1))})
		return err
	})
}

// Abort implements [store.ObjectStore].
func (s *Store) Abort(u store.Upload) error {
	t, err := ticketOf(u)
	if err != nil {
		return err
	}
	return s.abort(u.Path, t.ID)
}

func (s *Store) abort(loc, id string) error {
	err := s.call("abort the upload to", loc, func(r request) error {
		_, err := r.api.AbortMultipartUpload(r.ctx, &s3.AbortMultipartUploadInput{Bucket: r.bucket, Key: r.key, UploadId: &id})
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// AbortAll implements [store.ObjectStore]. It asks for the first page again and
// again, as some servers cannot give a second. A key sorts before all that start with it.
func (s *Store) AbortAll(loc string) error {
	bucket, _ := cut(loc)
	aborted := map[string]bool{}
	for {
		var page *s3.ListMultipartUploadsOutput
		err := s.call("list the uploads to", loc, func(r request) (err error) {
			page, err = r.api.ListMultipartUploads(r.ctx, &s3.ListMultipartUploadsInput{Bucket: r.bucket, Prefix: r.key})
			return err
		})
		if err != nil {
			return err
		}
		before := len(aborted)
		for _, upload := range page.Uploads {
			target, id := scheme+bucket+"/"+aws.ToString(upload.Key), aws.ToString(upload.UploadId)
			if aborted[id] || !store.Within(target, loc) {
				continue
			}
			if err := s.abort(target, id); err != nil {
				return err
			}
			aborted[id] = true
		}
		if !aws.ToBool(page.IsTruncated) || len(aborted) == before {
			return nil
		}
	}
}
