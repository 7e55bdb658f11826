package table

import (
	"slices"
	"testing"
	"time"
)

func TestLRUEvictsTheLeastRecentlyUsed(t *testing.T) {
	lru := LRU[int, string]{Limit: 2}
	lru.Put(1, "a")
	lru.Put(2, "b")
	lru.Get(1)
	if evicted := lru.Put(3, "c"); evicted != "b" || lru.Get(2) != "" || lru.Len() != 2 {
		t.Fatalf("evicted %q", evicted)
	}
}

func TestSeenForgetsAfterTwiceItsLimit(t *testing.T) {
	seen := Seen{Limit: 10}
	for i := range byte(100) {
		seen.Add([32]byte{i})
		if i >= 20 && (!seen.Has([32]byte{i - 10}) || seen.Has([32]byte{i - 20})) {
			t.Fatal("wrong memory after ", i)
		}
	}
}

func TestBucketSlowsWhatItCannotHold(t *testing.T) {
	bucket, now := Bucket{Burst: time.Second, PerHour: 2 * time.Second}, time.Unix(0, 0)
	if !bucket.Take(now, 5*time.Second) || bucket.Take(now.Add(time.Hour), 1) {
		t.Fatal("only the first should pass")
	}
	if ready := bucket.Ready(now); ready.Sub(now) != 2*time.Hour || !bucket.Take(ready, 1) {
		t.Fatal("ready after ", ready.Sub(now))
	}
}

func TestTimersFireInOrder(t *testing.T) {
	var timers Timers
	var fired []int
	each := make([]Timer, 4)
	for i, at := range []int64{2, 1, 2, 1} {
		each[i].Fire = func(time.Time) { fired = append(fired, i) }
		timers.Set(&each[i], time.Unix(at, 0))
	}
	timers.Stop(&each[3])
	timers.Run(time.Unix(2, 0))
	if !slices.Equal(fired, []int{1, 0, 2}) || !timers.Next().IsZero() {
		t.Fatal("fired ", fired)
	}
}
