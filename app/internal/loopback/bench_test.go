package loopback

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	mathrand "math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"roost/proto/pigeonhole"
	"roost/proto/pigeonhole/replica"
	"roost/store"
)

// foundSize is the reply that holds a mesh box.
const foundSize = pigeonhole.MeshSize + 85

func nthID(n int) pigeonhole.BoxID { return sha256.Sum256(binary.AppendVarint(nil, int64(n))) }

// readerOf starts a replica that holds so many mesh boxes, and returns a way to read some at random.
// The boxes are not signed: a replica checks only what is written to it.
func readerOf(b *testing.B, boxes int) func(count int) (perSecond float64) {
	dir := b.TempDir()
	db, err := store.Open(filepath.Join(dir, "roost.db"), store.Options{Rand: rand.Reader})
	check(b, err)
	held := replica.Held{Box: pigeonhole.NewWriteCap(rand.Reader).Seal(nil)}
	held.Epoch, _ = pigeonhole.Epoch(time.Now())
	for n := range boxes {
		held.ID, held.StoredAt = nthID(n), time.Now()
		if !(store.Boxes{DB: db, MaxBytes: 1 << 30}).PutBox(held) {
			b.Fatal("the disk is too small")
		}
		if (n+1)%100_000 == 0 || n+1 == boxes {
			check(b, db.Commit())
		}
	}
	check(b, db.Close())
	c := dial(startNode(b, dir, flags{"replica": "true"}))
	return func(count int) float64 {
		return c.load(count, foundSize, func(int) []byte {
			id := nthID(mathrand.IntN(boxes))
			return query(0, id[:])
		})
	}
}

// medians runs two loads by turns, so that both meet the same noise.
func medians(b *testing.B, first, second func() float64) (ofFirst, ofSecond float64) {
	var rates [2][]float64
	for b.Loop() {
		for range 31 {
			rates[0], rates[1] = append(rates[0], first()), append(rates[1], second())
		}
	}
	slices.Sort(rates[0])
	slices.Sort(rates[1])
	b.ReportMetric(0, "ns/op")
	return rates[0][len(rates[0])/2], rates[1][len(rates[1])/2]
}

func BenchmarkReads(b *testing.B) {
	read := readerOf(b, 10_000)
	b.ResetTimer()
	b.ReportMetric(read(b.N), "reads/s")
}

func BenchmarkAMillionBoxes(b *testing.B) {
	few, many := readerOf(b, 100_000), readerOf(b, 1_000_000)
	ofFew, ofMany := medians(b, func() float64 { return few(5000) }, func() float64 { return many(5000) })
	b.ReportMetric(ofFew, "reads/s@100k")
	b.ReportMetric(ofMany, "reads/s@1M")
	b.ReportMetric(ofFew/ofMany, "times-slower")
}

// Each write is verified, and synced to the disk before it is answered.
func BenchmarkDurableWrites(b *testing.B) {
	c := dial(startNode(b, b.TempDir(), flags{"replica": "true"}))
	at, writes := pigeonhole.NewWriteCap(rand.Reader), make([][]byte, b.N)
	for i := range writes {
		writes[i], at = writeOf(at.Seal([]byte("hello"))), at.Advance(1)
	}
	b.ResetTimer()
	b.ReportMetric(c.load(b.N, 1, func(i int) []byte { return writes[i] }), "writes/s")
}
