package s3

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// A reason is our own words for a failure, which callers match by its kind.
type reason struct {
	kind error
	text string
}

func (r reason) Error() string { return r.text }
func (r reason) Unwrap() error { return r.kind }

func because(kind error, format string, args ...any) error {
	return reason{kind, strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " ")}
}

func pathError(verb, loc string, err error) error {
	return &fs.PathError{Op: verb, Path: loc, Err: err}
}

var (
	// errPrecondition means that If-Match or If-None-Match did not hold.
	errPrecondition = errors.New("precondition failed")
	// errUnexplained is a refusal of HEAD, whose reply has no body to say why.
	errUnexplained = errors.New("unexplained")
	// errAgain asks call for another try.
	errAgain = errors.New("the reply was cut short")
)

// A reply is what can be learnt of a failed request.
type reply struct {
	err error
	// status is 0 if the server did not answer.
	status        int
	code, message string
	region        string // the bucket's, if the server named it
}

func replyOf(err error) reply {
	r := reply{err: err}
	if answer, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && answer.Response != nil && answer.Response.Response != nil {
		r.status, r.region = answer.Response.StatusCode, answer.Response.Header.Get("X-Amz-Bucket-Region")
	}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		r.code, r.message = refusal.ErrorCode(), refusal.ErrorMessage()
	}
	return r
}

// passingCodes come with a status that does not say so. BadDigest is damage on the way.
var passingCodes = []string{"RequestTimeout", "InternalError", "ConditionalRequestConflict", "OperationAborted", "BadDigest", "IncompleteBody"}

// passing reports whether a later try may succeed.
func (r reply) passing() bool {
	_, throttled := retry.DefaultThrottleErrorCodes[r.code]
	switch {
	case errors.Is(r.err, errAgain), throttled, slices.Contains(passingCodes, r.code):
		return true
	case r.status == 0:
		_, sent := errors.AsType[*smithyhttp.RequestSendError](r.err)
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](r.err)
		_, unreachable := errors.AsType[net.Error](r.err) // as the source of credentials may be
		return (sent || unreachable) && !untrusted
	}
	// With a status of success, it is the reply's body that broke off.
	return r.status < 300 || r.status == http.StatusRequestTimeout || r.status == http.StatusTooManyRequests ||
		r.status >= 500 && r.status != http.StatusNotImplemented && r.status != http.StatusInsufficientStorage
}

func (r reply) expired() bool { return r.code == "ExpiredToken" || r.code == "TokenRefreshRequired" }

func (r reply) misdirected(region string) bool {
	return r.region != "" && r.region != region && (r.status == http.StatusBadRequest || r.status/100 == 3)
}

const fixKeys = "check AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"

// refusals are the server's error codes for which we know the fix.
var refusals = map[string]reason{
	"NoSuchKey":             {fs.ErrNotExist, "no such object"},
	"NotFound":              {fs.ErrNotExist, "no such object"},
	"NoSuchUpload":          {fs.ErrNotExist, "its upload was aborted"},
	"PreconditionFailed":    {errPrecondition, "the object has changed"},
	"InvalidAccessKeyId":    {errRefused, "the server does not know this access key; " + fixKeys},
	"XAdminUserNotFound":    {errRefused, "the server does not know this access key; " + fixKeys},
	"SignatureDoesNotMatch": {errRefused, "the secret key is wrong; " + fixKeys},
	"InvalidToken":          {errRefused, "the session token is not valid; check AWS_SESSION_TOKEN"},
	"ExpiredToken":          {errRefused, "the credentials have expired; get new ones, best from a profile that can renew them"},
	"RequestTimeTooSkewed":  {errRefused, "this machine's clock is too far from the server's; set it"},
	"InvalidObjectState":    {errRefused, "the object is archived; restore it (aws s3api restore-object), or --exclude it"},
	"NotImplemented":        {errors.ErrUnsupported, "the server does not implement this request"},
}

// explain gives the cause of a lasting failure, and its fix.
func (c *client) explain(r reply, bucket string) error {
	if own, ok := errors.AsType[reason](r.err); ok {
		return own
	}
	if signing, ok := errors.AsType[*v4.SigningError](r.err); ok {
		return noCredentials(signing)
	}
	if strings.Contains(r.err.Error(), "get identity: ") { // the SDK gives this failure no type
		return noCredentials(r.err)
	}
	region := c.of(bucket).Options().Region
	known, isKnown := refusals[r.code]
	switch {
	case r.misdirected(region):
		return because(errRefused, "the bucket is in the region %s, not %s; set AWS_REGION=%[1]s", r.region, region)
	case r.code == "AuthorizationHeaderMalformed" || r.code == "PermanentRedirect":
		return because(errRefused, "the bucket is not in the region %s (%s); set AWS_REGION", region, c.withoutSecrets(r.message))
	case isKnown:
		return known
	case r.code == "NoSuchBucket":
		return because(errRefused, "%s has no such bucket; check its name and AWS_ENDPOINT_URL, or create it", c.server())
	case r.status == http.StatusForbidden && c.anonymous:
		return because(r.kind(), "access denied; this is not public, so leave out --anonymous")
	case r.status == http.StatusForbidden:
		return because(r.kind(), "access denied to %s; check the policy of the bucket and of these credentials", r.operation())
	}
	return because(r.kind(), "%s", c.describe(r))
}

func (r reply) operation() string {
	if failed, ok := errors.AsType[*smithy.OperationError](r.err); ok {
		return failed.OperationName
	}
	return ""
}

func (r reply) kind() error {
	kind := errRefused
	if r.status == http.StatusForbidden {
		kind = fs.ErrPermission
	}
	if r.status != 0 && r.operation() == "HeadObject" {
		return errors.Join(kind, errUnexplained)
	}
	return kind
}

func (c *client) gaveUp(r reply, waited time.Duration) error {
	fix := "check AWS_ENDPOINT_URL and the network"
	if r.status != 0 {
		fix = "try again later, or with fewer --jobs"
	}
	return because(os.ErrDeadlineExceeded, "%s; gave up after %v; %s", c.describe(r), waited.Round(time.Second), fix)
}

func (c *client) describe(r reply) string {
	if r.status >= 300 || r.code != "" {
		return c.withoutSecrets(fmt.Sprintf("%s answered %d %s: %s", c.server(), r.status, r.code, cmp.Or(r.message, http.StatusText(r.status))))
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](r.err); untrusted {
		return fmt.Sprintf("the certificate of %s is not trusted: %v; check AWS_ENDPOINT_URL, or set AWS_CA_BUNDLE", c.server(), rootCause(r.err))
	}
	return c.withoutSecrets(fmt.Sprintf("no answer from %s: %v", c.server(), rootCause(r.err)))
}

// rootCause leaves out the SDK's many layers, and the URL among them.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// withoutSecrets guards against a server that quotes the request.
func (c *client) withoutSecrets(text string) string {
	keys, _ := c.config.Credentials.Retrieve(context.Background()) // from the cache
	for _, secret := range []string{keys.SecretAccessKey, keys.SessionToken} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[secret]")
		}
	}
	return text
}

func noCredentials(err error) error {
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		// The SDK's message may quote what the process printed.
		return because(errRefused, "the profile's credential_process failed, or printed no valid credentials; run it to see why")
	}
	if strings.Contains(err.Error(), "no EC2 IMDS role found") { // the last source in the chain
		return because(errRefused, "no AWS credentials were found; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or use --anonymous for a public bucket")
	}
	return because(errRefused, "cannot get AWS credentials: %v; log in again, or %s", rootCause(err), fixKeys)
}
