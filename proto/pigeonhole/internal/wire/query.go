// Package wire encodes what Pigeonhole clients and replicas say to each other.
package wire

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"

	"roost/proto/pigeonhole"
	"roost/proto/reticulum"
)

// Op is the first byte of a query in Channel mode.
type Op uint8

// The operations.
const (
	Read Op = iota
	Write
	Peek
	Sync
	Forward
	Pushed
	Subscribe
	Unsubscribe
)

var paths = [...]string{"read", "write", "peek", "sync", "forward", "pushed", "subscribe", "unsubscribe"}

var opsByPath = func() map[[16]byte]Op {
	ops := map[[16]byte]Op{}
	for op, path := range paths {
		ops[reticulum.PathHash(path)] = Op(op)
	}
	return ops
}()

// Limits of the protocol.
const (
	MaxInFlight      = 8
	MaxSubscriptions = 256
	MaxTTL           = time.Hour
	MaxSyncPage      = 128
)

// FindName is the PLAIN destination of roost's search for a replica, which stock nodes drop
// unread. It takes one byte, "who is a replica?", or a replica's address in answer.
var FindName = reticulum.Name("roost.find")

// AnnounceInterval is how often replicas announce by default.
const AnnounceInterval = 10 * time.Minute

// Query is an operation and the bytes that follow its first byte.
type Query struct {
	Op   Op
	Body []byte
}

// Bytes is the query as a Channel message.
func (q Query) Bytes() []byte { return slices.Concat([]byte{byte(q.Op)}, q.Body) }

// Request is the query as a Link request. Only reads and writes keep their first byte.
func (q Query) Request() (path string, data []byte) {
	if q.Op <= Write {
		return paths[q.Op], q.Bytes()
	}
	return paths[q.Op], q.Body
}

// ParseQuery reads a Channel message.
func ParseQuery(b []byte) (q Query, ok bool) {
	if len(b) == 0 || Op(b[0]) > Unsubscribe {
		return q, false
	}
	return Query{Op(b[0]), b[1:]}, true
}

// ParseRequest reads a Link request. An unknown path is met with silence, and
// a first byte that disagrees with its path with INVALID_PAYLOAD.
func ParseRequest(path [16]byte, data []byte) (q Query, known, ok bool) {
	op, known := opsByPath[path]
	if !known || op > Write {
		return Query{op, data}, known, known
	}
	q, ok = ParseQuery(data)
	return q, true, ok && q.Op == op
}

// ReadQuery asks for a box.
func ReadQuery(id pigeonhole.BoxID) Query { return Query{Read, id[:]} }

// WriteQuery stores a box.
func WriteQuery(b pigeonhole.Box) Query {
	return Query{Write, slices.Concat(b.ID[:], b.Signature[:], b.Ciphertext)}
}

// ParseBox reads the body of a write.
func ParseBox(body []byte) (pigeonhole.Box, bool) {
	if len(body) < 96 {
		return pigeonhole.Box{}, false
	}
	return pigeonhole.Box{ID: pigeonhole.BoxID(body), Signature: [64]byte(body[32:]), Ciphertext: body[96:]}, true
}

// PeekQuery asks another replica for a box, which it will not look for among the others.
func PeekQuery(id pigeonhole.BoxID) Query { return Query{Peek, ReadQuery(id).Bytes()} }

// PushedQuery asks another bridge whether it has put a box, or its tombstone, in the mixnet.
func PushedQuery(b pigeonhole.Box) Query { return Query{Pushed, append(b.ID[:], flag(b.Tombstone()))} }

// PushedReply answers that.
func PushedReply(yes bool) []byte { return []byte{flag(yes)} }

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// CodeReply is a reply of one byte.
func CodeReply(c pigeonhole.Code) []byte { return []byte{byte(c)} }

// BoxReply answers a read that found something.
func BoxReply(b pigeonhole.Box) []byte {
	if b.Tombstone() {
		return CodeReply(pigeonhole.Tombstone)
	}
	return slices.Concat(CodeReply(pigeonhole.Success), b.Signature[:], b.Ciphertext)
}

// CodeOf reads a reply's code. An empty reply is the replica's mistake.
func CodeOf(reply []byte) pigeonhole.Code {
	if len(reply) == 0 {
		return pigeonhole.InternalError
	}
	return pigeonhole.Code(reply[0])
}

// ParseReply reads the answer to a read. Replicas relay boxes unchecked, so a
// box comes back only if it verifies, and InvalidSignature otherwise.
func ParseReply(id pigeonhole.BoxID, reply []byte) (pigeonhole.Box, pigeonhole.Code) {
	b, code := ParseOwnReply(id, reply)
	if code == pigeonhole.Success && !b.Verify() {
		return pigeonhole.Box{ID: id}, pigeonhole.InvalidSignature
	}
	return b, code
}

// ParseOwnReply is ParseReply for the node's own replica, which verified each box that it took.
func ParseOwnReply(id pigeonhole.BoxID, reply []byte) (pigeonhole.Box, pigeonhole.Code) {
	if code := CodeOf(reply); code != pigeonhole.Success {
		return pigeonhole.Box{ID: id}, code
	}
	if b, ok := ParseBox(slices.Concat(id[:], reply[1:])); ok {
		return b, pigeonhole.Success
	}
	return pigeonhole.Box{ID: id}, pigeonhole.InvalidSignature
}

// AppendIDs appends box IDs end to end.
func AppendIDs(b []byte, ids []pigeonhole.BoxID) []byte {
	for _, id := range ids {
		b = append(b, id[:]...)
	}
	return b
}

// ParseIDs reads box IDs end to end.
func ParseIDs(b []byte) (ids []pigeonhole.BoxID, ok bool) {
	for ; len(b) >= 32; b = b[32:] {
		ids = append(ids, pigeonhole.BoxID(b))
	}
	return ids, len(b) == 0
}

// SubscribeQuery asks for pushes for as long as the replica allows.
func SubscribeQuery(ids []pigeonhole.BoxID) Query {
	return Query{Subscribe, AppendIDs([]byte{0, 0}, ids)}
}

// ParseSubscribe reads the body of a subscribe, and caps its time.
func ParseSubscribe(body []byte) (ids []pigeonhole.BoxID, ttl time.Duration, ok bool) {
	if len(body) < 2 {
		return nil, 0, false
	}
	if ttl = seconds(body); ttl == 0 || ttl > MaxTTL {
		ttl = MaxTTL
	}
	ids, ok = ParseIDs(body[2:])
	return ids, ttl, ok && len(ids) > 0
}

// Granted answers a subscribe.
func Granted(taken int, ttl time.Duration) []byte {
	b := binary.BigEndian.AppendUint16(CodeReply(pigeonhole.Success), uint16(taken))
	return binary.BigEndian.AppendUint16(b, uint16(ttl/time.Second))
}

// ParseGranted reads the answer to a subscribe. A refusal takes nothing.
func ParseGranted(reply []byte) (taken int, ttl time.Duration) {
	if len(reply) != GrantedSize || CodeOf(reply) != pigeonhole.Success {
		return 0, 0
	}
	return int(binary.BigEndian.Uint16(reply[1:])), seconds(reply[3:])
}

func seconds(b []byte) time.Duration {
	return time.Duration(binary.BigEndian.Uint16(b)) * time.Second
}

// Entry is a line of a sync page.
type Entry struct {
	ID        pigeonhole.BoxID
	Tombstone bool
}

// LastID ends the range of box IDs.
var LastID = pigeonhole.BoxID(bytes.Repeat([]byte{0xff}, 32))

// Before orders box IDs.
func Before(a, b pigeonhole.BoxID) bool { return bytes.Compare(a[:], b[:]) < 0 }

// AppendEntries appends a sync page.
func AppendEntries(b []byte, entries []Entry) []byte {
	for _, e := range entries {
		b = append(append(b, e.ID[:]...), flag(e.Tombstone))
	}
	return b
}

// ParseEntries reads a sync page, which must ascend within (low, high].
func ParseEntries(b []byte, low, high pigeonhole.BoxID) (entries []Entry, ok bool) {
	if len(b)%33 != 0 || len(b)/33 > MaxSyncPage || !Before(low, high) {
		return nil, false
	}
	for line := range slices.Chunk(b, 33) {
		e := Entry{pigeonhole.BoxID(line), line[32] == 1}
		if line[32] > 1 || !Before(low, e.ID) || Before(high, e.ID) {
			return nil, false
		}
		entries, low = append(entries, e), e.ID
	}
	return entries, true
}
