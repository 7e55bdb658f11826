package spore

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"roost/proto/spore/internal/envelope"
)

func TestTopicNames(t *testing.T) {
	for text, want := range map[string]string{
		" #News\r\n": "News", "/news": "news", "##news": "#news", "feed::00AB": "feed::00ab", "#": "", "a\nb": "",
	} {
		if got, err := TopicName(text); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%q: %q, %v", text, got, err)
		}
	}
}

func TestFollowingShowsWhatIsHeldOnce(t *testing.T) {
	w, a, b := pair(t)
	a.post(Draft{Topic: "news", Text: "\x06early"})
	w.run(time.Second)
	b.hear(a.cfg.Name, w.stranger().data(topicAddress("news"), envelope.Flood, "untagged"))
	if topics := b.Topics(); len(topics) != 1 || topics[0].Name != "" || topics[0].Posts != 2 {
		t.Fatalf("heard of %+v", topics)
	}
	for range 2 {
		must(t, b.Follow(w.now, "news"))
		w.settle()
		must(t, b.Unfollow("news"))
		b.restart()
	}
	b.expect("early", "untagged")
	if payload := a.sentOf("data")[0].Payload; string(payload) != "\x05early" {
		t.Fatalf("sent %q", payload)
	}
}

func TestPersonalFeedTakesOnlyItsAuthor(t *testing.T) {
	w, s := hub(t)
	author := w.stranger()
	feed := "feed::" + author.address().String()
	must(t, s.Follow(w.now, feed))
	s.hear("one", w.stranger().data(topicAddress(feed), envelope.Flood, "\x05impostor"))
	s.hear("one", author.data(topicAddress(feed), envelope.Flood, "\x05genuine"))
	s.expect("genuine")
}

func keyedGroup(t *testing.T) (w *world, a, b, c *station) {
	w = newWorld(t, 1)
	a, b, c = w.add("a"), w.add("b"), w.add("c")
	w.connect(a, b)
	w.connect(b, c)
	must(t, a.SetTopicKey(w.now, "club", nil))
	invite, err := a.TopicInvite("club")
	must(t, err)
	for _, s := range []*station{b, c} {
		parsed, err := ParseTopicInvite(invite.String())
		must(t, err)
		must(t, s.SetTopicKey(w.now, parsed.Name, &parsed.Key))
	}
	w.run(time.Second)
	return w, a, b, c
}

func keyID(s *station) string {
	topic, _ := s.Topic("club")
	return topic.KeyID
}

func TestEpochsAreFollowedAndOldKeysDeleted(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow")
	}
	w, a, b, c := keyedGroup(t)
	first, _ := a.TopicInvite("club")
	w.disconnect(b, c)
	c.post(Draft{Topic: "club", Text: "under the old key"})
	for range 3 {
		must(t, a.Rotate(w.now, "club"))
	}
	a.post(Draft{Topic: "club", Text: "under the new"})
	w.run(time.Second)
	b.hear("a", w.stranger().data(topicAddress("club"), envelope.Flood, "\x05in clear"))
	w.connect(b, c)
	w.run(time.Second)
	b.expect("under the new", "under the old key")
	c.expect("under the new")
	if keyID(a) != keyID(c) {
		t.Fatal("the key ids differ")
	}
	w.run(8 * day)
	if bytes.Contains(c.store.records[[2]string{kindTopic, topicAddress("club").String()}], first.Key[:]) {
		t.Fatal("the first key is still stored")
	}
	must(t, a.Unfollow("club"))
	a.post(Draft{Topic: "club", Text: "still secret"})
	w.settle()
	for _, send := range a.sent {
		if bytes.Contains(send.Frame, []byte("secret")) || bytes.Contains(send.Frame, []byte("under")) {
			t.Fatal("a keyed post went in clear")
		}
	}
}

func TestHealingLeavesOutAMemberInAnyOrder(t *testing.T) {
	w, a, b, c := keyedGroup(t)
	w.disconnect(a, b)
	must(t, a.Heal(w.now, "club", []Address{b.Address()}))
	a.post(Draft{Topic: "club", Text: "without c"})
	w.connect(a, b) // INV lists the newest first
	w.run(time.Second)
	b.expect("without c")
	c.expect()
	if topic, _ := c.Topic("club"); keyID(a) != keyID(b) || keyID(a) == keyID(c) || topic.Unread != 2 {
		t.Fatalf("keys %s %s, and c has %+v", keyID(a), keyID(b), topic)
	}
	must(t, c.Heal(w.now, "club", []Address{b.Address()}))
	if w.run(time.Second); keyID(a) != keyID(b) {
		t.Fatal("someone who was left out could split the group")
	}
}

func TestFilesNestSealAndResume(t *testing.T) {
	for _, size := range []int{0, 1, wiredFileChunk, 300_000} {
		for _, to := range []string{"public", "peer", "club"} {
			w, a, b, c := keyedGroup(t)
			data := bytes.Repeat([]byte("plain"), size)[:size]
			draft := map[string]Draft{"public": {Tag: 1}, "peer": {Tag: 1, Peer: b.Address()}, "club": {Tag: 1, Topic: "club"}}[to]
			shared, err := a.Share(w.now, draft, "../dam\x00.txt", data)
			must(t, err)
			w.run(time.Second)
			offer := b.messages[0]
			if offer.File.Name != "dam.txt" || offer.File.Size != int64(size) || offer.Encrypted != (to != "public") {
				t.Fatalf("%s: offered %+v", to, offer.File)
			}
			b.Fetch(w.now, shared.Magnet)
			b.flush()
			a.flush()
			b.sends = nil
			b.flush()
			b.restart()
			w.run(time.Minute)
			got, err := b.ReadFile(shared.Magnet)
			if progress := b.files[shared.Magnet]; err != nil || !bytes.Equal(got, data) || progress != shared {
				t.Fatalf("%s, %d bytes: %v, %+v", to, size, err, progress)
			}
			if chunks := len(a.sentOf("chunk")); chunks > shared.Parts+8 || len(c.Held(c.servable)) > 2 {
				t.Errorf("%d parts were sent for %d chunks, or were flooded", chunks, shared.Parts)
			}
			for _, send := range a.sent {
				if to != "public" && (bytes.Contains(send.Frame, []byte("plain")) || bytes.Contains(send.Frame, []byte("dam.txt"))) {
					t.Fatal("a sealed file shows")
				}
			}
		}
	}
}

func TestFetchByMagnetAlone(t *testing.T) {
	w, a, b := pair(t)
	b.deaf = true
	shared, err := a.Share(w.now, Draft{Tag: 1, Topic: "elsewhere"}, "notes", []byte("contents"))
	must(t, err)
	w.run(time.Second)
	b.deaf = false
	magnet, ok := FindMagnet("see\n📎 notes | spore:" + strings.ToUpper(shared.Magnet.String()) + " | text/plain")
	b.Fetch(w.now, magnet)
	w.run(time.Second)
	if got, err := b.ReadFile(magnet); !ok || err != nil || string(got) != "contents" {
		t.Fatalf("%q, %v", got, err)
	}
}

func TestAMemberWhoWasAwayFollowsEveryChangeOfKey(t *testing.T) {
	w, a, b, c := keyedGroup(t)
	a.post(Draft{Topic: "club", Text: "before"})
	w.run(time.Second)
	w.disconnect(b, c)
	for range 2 {
		must(t, a.Rotate(w.now, "club"))
		must(t, a.Heal(w.now, "club", []Address{b.Address(), c.Address()}))
		w.run(time.Second)
	}
	a.post(Draft{Topic: "club", Text: "after"})
	w.run(time.Second)
	w.connect(b, c) // INV lists the newest first
	w.run(time.Second)
	c.expect("before", "after")
}
