package firewall

import (
	"encoding/binary"
	"fmt"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// message is one change to the rule set.
type message struct {
	kind       uint16
	attributes []byte
}

// commit makes all of the changes or none, and returns once the kernel has confirmed each.
func commit(batch []message) error {
	socket, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_NETFILTER)
	if err != nil {
		return fmt.Errorf("open a netfilter socket: %w", err)
	}
	defer func() { _ = unix.Close(socket) }()

	request := frame(unix.NFNL_MSG_BATCH_BEGIN, 0, unix.AF_UNSPEC, nil)
	for _, m := range batch {
		flags := uint16(unix.NLM_F_ACK)
		if m.kind != unix.NFT_MSG_DELTABLE {
			flags |= unix.NLM_F_CREATE | unix.NLM_F_APPEND
		}
		request = append(request, frame(unix.NFNL_SUBSYS_NFTABLES<<8|m.kind, flags, unix.NFPROTO_INET, m.attributes)...)
	}
	request = append(request, frame(unix.NFNL_MSG_BATCH_END, 0, unix.AF_UNSPEC, nil)...)
	if err := unix.Sendto(socket, request, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return fmt.Errorf("send rules to nf_tables: %w", err)
	}

	// The kernel has answered by the time that sending returns, with a failed commit first.
	buffer := make([]byte, 1<<16)
	for confirmed := 0; confirmed < len(batch); {
		n, _, err := unix.Recvfrom(socket, buffer, unix.MSG_DONTWAIT)
		if err != nil {
			return fmt.Errorf("nf_tables confirmed %d of %d changes: %w", confirmed, len(batch), err)
		}
		replies, err := syscall.ParseNetlinkMessage(buffer[:n])
		if err != nil {
			return fmt.Errorf("read the answer of nf_tables: %w", err)
		}
		for _, reply := range replies {
			if reply.Header.Type != unix.NLMSG_ERROR || len(reply.Data) < 4 {
				continue
			}
			if code := int32(binary.NativeEndian.Uint32(reply.Data)); code != 0 {
				return fmt.Errorf("the kernel refused the rules (it needs the modules nf_tables and nft_reject_inet): %w", unix.Errno(-code))
			}
			confirmed++
		}
	}
	return nil
}

// frame puts netlink's header and netfilter's before the attributes.
func frame(kind, flags uint16, family byte, attributes []byte) []byte {
	body := slices.Concat([]byte{family, unix.NFNETLINK_V0, 0, unix.NFNL_SUBSYS_NFTABLES}, attributes)
	header := make([]byte, unix.NLMSG_HDRLEN)
	binary.NativeEndian.PutUint32(header, uint32(len(header)+len(body)))
	binary.NativeEndian.PutUint16(header[4:], kind)
	binary.NativeEndian.PutUint16(header[6:], unix.NLM_F_REQUEST|flags)
	return append(header, body...)
}

func attribute(kind uint16, value []byte) []byte {
	header := binary.NativeEndian.AppendUint16(nil, uint16(unix.NLA_HDRLEN+len(value)))
	padding := make([]byte, -len(value)&(unix.NLA_ALIGNTO-1))
	return slices.Concat(binary.NativeEndian.AppendUint16(header, kind), value, padding)
}

func nested(kind uint16, attributes ...[]byte) []byte {
	return attribute(kind|unix.NLA_F_NESTED, slices.Concat(attributes...))
}

func text(kind uint16, value string) []byte { return attribute(kind, append([]byte(value), 0)) }

func number(kind uint16, value uint32) []byte {
	return attribute(kind, binary.BigEndian.AppendUint32(nil, value))
}
