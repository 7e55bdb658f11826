package sporechat

import (
	"fmt"
	"time"

	"roost/app/api"
	"roost/app/internal/chat"
	"roost/app/internal/words"
	"roost/proto/spore"
	"roost/store"
)

// draft is how a message would go, under the settings in force.
func (s *Adapter) draft(o api.Outgoing) spore.Draft {
	d := addressed(o.Target)
	d.Text, d.Clear = o.Text, isDirect(o.Target) && s.mustBeClear(d.Peer)
	d.To = s.parent(o)
	if o.File == nil {
		d.Mix, d.Stamp = s.Settings.Spore.Onion && !d.Clear, s.Settings.Spore.Stamp
	}
	return d
}

// Send stores a message.
func (s *Adapter) Send(now time.Time, o api.Outgoing) (int64, error) {
	if err := s.checkSend(now, o); err != nil {
		return 0, err
	}
	d := addressed(o.Target)
	stranger := s.strangerNote(d.Peer)
	s.show(now)
	if isDirect(o.Target) {
		s.holdName(d.Peer)
	} else if err := s.follow(now, d.Topic); err != nil {
		return 0, err
	}
	// The wire has no captions, so a file's text follows it as a message of its own.
	first := o
	if o.File != nil {
		first.Text = ""
	}
	id, err := s.add(now, first)
	if err == nil && first.Text != o.Text {
		_, err = s.add(now, caption(o))
	}
	if err == nil && stranger != "" && o.Unattended {
		s.firstLetter = firstLetter{id: id, note: stranger, until: now.Add(time.Minute)}
	}
	return id, err
}

// caption is a message without its file.
func caption(o api.Outgoing) api.Outgoing {
	o.File = nil
	return o
}

// checkSend refuses what cannot be sent, and asks about what the user may not expect.
func (s *Adapter) checkSend(now time.Time, o api.Outgoing) error {
	d := s.draft(o)
	switch {
	case o.Target == peerTarget(spore.Address{}):
		return words.Refuse("@%s is nobody; write to a peer's own name or address", chat.Unknown)
	case o.File != nil && len(o.File.Data) > spore.MaxFile:
		return words.Refuse("a file for a topic or a peer holds %d MiB at most; send it to a group, or split it",
			spore.MaxFile>>20)
	case o.Text != "":
		if err := s.node.Check(s.draft(caption(o))); err != nil {
			return words.Refusal(err)
		}
	}
	warnings, err := s.checkPrivacy(o, d)
	if err != nil {
		return err
	}
	c := s.cost(now, o)
	if c.never != nil && len(s.bindings()) == 1 {
		return words.Refuse("not sent: %v", c.never)
	}
	if d.Clear {
		warnings = append(warnings, "ham mode forbids encryption, so anyone in range can read this")
	}
	if s.Settings.Spore.Onion && !d.Mix {
		warnings = append(warnings, "this cannot go through a mix, so it shows who sends it")
	}
	large := c.frames > chat.LargeSend && c.airtime > chat.LargeAirtime
	if large && o.File != nil {
		warnings = append(warnings, fmt.Sprintf("each fetch of this file takes %s of your airtime, over %s or more",
			words.About(c.airtime), words.About(c.wait)))
	} else if large {
		warnings = append(warnings, fmt.Sprintf("this takes %s of airtime, and would be out in about %s",
			words.About(c.airtime), words.About(c.wait)))
	}
	if len(warnings) > 0 && !o.Confirmed {
		return words.Confirm("%s", words.Phrases(warnings...))
	}
	return nil
}

// add stores one text or one file, and gives it to the node.
func (s *Adapter) add(now time.Time, o api.Outgoing) (int64, error) {
	me, d := s.node.Address(), s.draft(o)
	row := store.Message{
		Conversation: s.conversationWith(o.Target), Author: me[:], Mine: true, State: api.Queued,
		Time: s.Turn.Wall(), Sent: s.Turn.Wall(), Text: o.Text, ReplyTo: stored(d.To),
	}
	if o.File != nil {
		row.HasFile, row.FileName, row.FileSize = true, o.File.Name, int64(len(o.File.Data))
	}
	written := s.nextDate(row.Conversation)
	if !d.Mix { // a date that others can push would mark an onion
		d.Written = written
	}
	row.Place = s.nextPlace(row.Conversation, written)
	row.ID = s.DB.AddMessage(row)
	if err := s.post(now, row, d, o.File); err != nil {
		s.records.DropMessage(row.ID)
		return 0, err
	}
	if o.File != nil {
		s.DB.SetAttachment(row.ID, o.File.Data)
	}
	return row.ID, nil
}

// post puts a stored message in the node's outbox.
func (s *Adapter) post(now time.Time, row store.Message, d spore.Draft, file *api.FileData) (err error) {
	d.Tag = row.ID
	var shared spore.File
	if file == nil {
		err = s.node.Post(now, d)
	} else {
		shared, err = s.node.Share(now, d, file.Name, file.Data)
	}
	if err != nil {
		return words.Refusal(err)
	}
	s.DB.SetMessageState(row.ID, api.Queued, "")
	keyed := s.topic(d.Topic).KeyID != ""
	s.records.SetRef(row.ID, store.SporeRef{Clear: d.Clear, Keyed: keyed, Magnet: shared.Magnet, Dated: d.Dated})
	s.Chat.People.Changed()
	return nil
}

// postAgain is post for a message that may have arrived already, and must not then be shown twice.
func (s *Adapter) postAgain(now time.Time, target string, m store.Message) error {
	o := api.Outgoing{Target: target, Text: m.Text}
	if m.HasFile {
		data, _ := s.DB.Attachment(m.ID)
		o.File = &api.FileData{Name: m.FileName, Data: data}
	}
	// Consent to clear text holds for the message that it was given for, and no other.
	d, ref := s.draft(o), store.ParseSporeRef(m.Ref)
	d.Clear, d.Dated, d.To = ref.Clear, ref.Dated, handleIn(m.ReplyTo)
	d.Mix = s.Settings.Spore.Onion && !d.Clear && !m.HasFile
	if ref.Keyed && s.topic(d.Topic).KeyID == "" {
		return words.Refuse("message %d was written under a key that %s no longer has", m.ID, target)
	}
	return s.post(now, m, d, o.File)
}

// Retry tries a message now, or fetches its file.
func (s *Adapter) Retry(now time.Time, target string, m store.Message) error {
	switch {
	case !m.Mine || s.isOffer(m):
		return s.fetch(now, m)
	case m.State == api.Read:
		return words.Refuse("message %d has been acknowledged already", m.ID)
	case s.node.Retry(now, m.ID):
		return nil
	}
	return s.postAgain(now, target, m)
}

// Cancel withdraws a message, or stops fetching it.
func (s *Adapter) Cancel(_ time.Time, _ string, m store.Message) error {
	if !m.Mine || s.isOffer(m) {
		return s.cancelFetch(m)
	}
	switch {
	case m.State == api.Queued || m.State == api.Failed:
		s.node.Cancel(m.ID)
		s.DB.SetMessageState(m.ID, api.Cancelled, "")
	case s.node.Cancel(m.ID):
		s.DB.SetMessageState(m.ID, m.State, "no longer repeated; copies that have left cannot be called back")
	default:
		return words.Refuse("message %d is %s, and cannot be called back", m.ID, m.State)
	}
	return nil
}

// Repeats reports whether a message is a letter that goes again until its receipt comes.
func (s *Adapter) Repeats(id int64) bool { return s.node.AwaitsReceipt(id) }

// Cleared forgets what else is held of a history that was deleted.
func (s *Adapter) Cleared(target string) {
	if d := addressed(target); !isDirect(target) {
		s.node.ForgetTopic(d.Topic)
	} else if d.Peer != (spore.Address{}) {
		s.node.ForgetMail(d.Peer)
	}
}

// Forget stops sending a message that is deleted, and drops what is held of it.
func (s *Adapter) Forget(_ string, m store.Message) {
	ref := store.ParseSporeRef(m.Ref)
	if m.Mine {
		s.node.Cancel(m.ID)
	}
	s.node.ForgetPost(ref.Envelope)
	if m.HasFile && !s.records.SharesMagnet(m.ID, ref.Magnet) {
		s.node.ForgetFile(ref.Magnet)
		delete(s.fetches, ref.Magnet)
	}
}
