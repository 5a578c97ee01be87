// Package s3test gives tests the server of scripts/s3.sh, and a proxy that makes it fail.
package s3test

import (
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"mrfs/internal/testing/testenv"
)

// Key and Secret are those of scripts/s3.sh.
const (
	Key    = "mrfs-test"
	Secret = "mrfs-test-secret"
)

// Endpoint requires the server, and returns its URL.
func Endpoint(t testing.TB) string {
	t.Helper()
	port := os.Getenv("MRFS_S3_PORT")
	if port == "" {
		testenv.Missing(t, `no S3 server; run eval "$(scripts/s3.sh start)"`)
	}
	return "http://127.0.0.1:" + port
}

// Env is the variables that point a client at endpoint. They shut out the
// machine's own credentials, and any cloud's metadata service.
func Env(endpoint string) []string {
	env := []string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_ACCESS_KEY_ID=" + Key, "AWS_SECRET_ACCESS_KEY=" + Secret, "AWS_REGION=us-east-1",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			env = append([]string{name + "="}, env...)
		}
	}
	return env
}

// Setenv applies [Env], and then the changes, until the test ends.
func Setenv(t testing.TB, endpoint string, changes ...string) {
	for _, variable := range append(Env(endpoint), changes...) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

// A Bucket is one that no other test uses. The server's end removes it.
type Bucket struct {
	// Root is its location, with no slash at the end.
	Root string
	Name *string
	// API reaches the server by none of mrfs's code.
	API *s3.Client
	t   testing.TB
}

// NewBucket makes an empty bucket.
func NewBucket(t testing.TB) *Bucket {
	t.Helper()
	name := "test-" + strings.ToLower(rand.Text()[:12])
	transport := new(http.Transport)
	t.Cleanup(transport.CloseIdleConnections)
	b := &Bucket{Root: "s3://" + name, Name: &name, t: t, API: s3.New(s3.Options{
		BaseEndpoint: new(Endpoint(t)), UsePathStyle: true, Region: "us-east-1", HTTPClient: &http.Client{Transport: transport},
		Credentials: credentials.NewStaticCredentialsProvider(Key, Secret, ""),
	})}
	_, err := b.API.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: b.Name})
	b.must(err)
	return b
}

func (b *Bucket) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// Put writes an object and returns its location.
func (b *Bucket) Put(key, data string) string {
	b.t.Helper()
	_, err := b.API.PutObject(b.t.Context(), &s3.PutObjectInput{Bucket: b.Name, Key: &key, Body: strings.NewReader(data)})
	b.must(err)
	return b.Root + "/" + key
}

// Objects returns the contents of up to 1,000 objects whose keys start with prefix, by the rest of their keys.
func (b *Bucket) Objects(prefix string) map[string]string {
	b.t.Helper()
	page, err := b.API.ListObjectsV2(b.t.Context(), &s3.ListObjectsV2Input{Bucket: b.Name, Prefix: &prefix})
	b.must(err)
	objects := map[string]string{}
	for _, object := range page.Contents {
		got, err := b.API.GetObject(b.t.Context(), &s3.GetObjectInput{Bucket: b.Name, Key: object.Key})
		b.must(err)
		data, err := io.ReadAll(got.Body)
		b.must(errors.Join(err, got.Body.Close()))
		objects[strings.TrimPrefix(*object.Key, prefix)] = string(data)
	}
	return objects
}

// Uploads returns the keys of the uploads that wait, up to 1,000.
func (b *Bucket) Uploads() (keys []string) {
	b.t.Helper()
	page, err := b.API.ListMultipartUploads(b.t.Context(), &s3.ListMultipartUploadsInput{Bucket: b.Name})
	b.must(err)
	for _, upload := range page.Uploads {
		// MinIO goes on listing an upload for a while after its end.
		_, err := b.API.ListParts(b.t.Context(), &s3.ListPartsInput{Bucket: b.Name, Key: upload.Key, UploadId: upload.UploadId})
		if err == nil {
			keys = append(keys, aws.ToString(upload.Key))
		}
	}
	return keys
}
