//! Values go into each part of a request, and come out of each kind of reply.

use super::{BOUND, Site};

#[test]
fn values_go_into_fields_targets_and_bodies_in_their_spelling() {
    let Some(site) = Site::new(&[], BOUND) else { return };
    let script = r#"to=https://good.test:TLS/echo
        curl -sS -u "me:$API_PASSWORD" "$to/$API_TOKEN?p=$API_PASSWORD" --next \
            -d "p=$API_PASSWORD" $to --next --json "\"$API_PASSWORD\"" $to --next \
            -H Content-Type:text/plain -H Transfer-Encoding:chunked -d "$API_PASSWORD" $to"#;
    site.prints(script, "me:$API_PASSWORD\np=$API_PASSWORD\n\"$API_PASSWORD\"\n$API_PASSWORD\n");
    let expected = [
        "good.test:TLS /echo/TOKEN?p=p%40ss%2Fw%22rd%20%26%2B9Zq7x me:PASSWORD",
        "good.test:TLS /echo p=p%40ss%2Fw%22rd%20%26%2B9Zq7x",
        r#"good.test:TLS /echo "p@ss/w\"rd &+9Zq7x""#,
        "good.test:TLS /echo PASSWORD",
    ];
    assert_eq!(site.heard(), expected);
}

#[test]
fn large_bodies_stream_both_ways() {
    let Some(site) = Site::new(&[], BOUND) else { return };
    let script = r#"{ head -c 3145720 /dev/zero | tr '\0' .; printf %s "$API_TOKEN"; } > data
        for how in -HContent-Type:text/plain -HTransfer-Encoding:chunked -HExpect: --http1.0; do
            curl -sS $how --data-binary @data https://good.test:TLS/echo | cmp - <(cat data; echo)
        done
        curl -sS --compressed --data-binary @data https://good.test:TLS/gzip | cmp - <(cat data; echo)"#;
    site.prints(script, "");
    let paths = ["echo", "echo", "echo", "echo", "gzip"];
    assert_eq!(site.heard(), paths.map(|path| format!("good.test:TLS /{path} TOKEN")));
}

#[test]
fn an_echo_comes_back_masked_however_it_is_cut_or_packed() {
    let Some(site) = Site::new(&[], BOUND) else { return };
    let script = "get --compressed https://good.test:TLS/{echo,bytewise,gzip,deflate}
                  get https://good.test:TLS/gzip; get -0 --compressed https://good.test:TLS/gzip";
    site.prints(script, &"$API_TOKEN\n".repeat(6));
    site.prints("get https://good.test:TLS/spellings", &"$API_PASSWORD\n".repeat(4));
    let script = r#"get https://good.test:TLS/base64 | while read -r line; do
            [[ $(base64 -d <<< "$line" | tr -d '\0') = *"${API_TOKEN:1:30}"* ]] && echo masked
        done
        curl -sSi -u "me:$API_PASSWORD" https://good.test:TLS/echo?$API_TOKEN | tr -d '\r' > reply
        sed -n 's/X-Echo: Basic //p' reply | base64 -d; grep X-Target reply"#;
    site.prints(script, "masked\nmasked\nmasked\nme:$API_PASSWORDX-Target: /echo?$API_TOKEN\n");
}

#[test]
fn compression_that_was_not_asked_for_is_kept_or_refused() {
    let Some(site) = Site::new(&[], BOUND) else { return };
    site.prints("curl -sS -d harmless https://good.test:TLS/gzip | gzip -d", "harmless\n");
    let ran =
        site.run("get https://good.test:TLS/brotli; get https://good.test:TLS/deflate > packed");
    assert!(ran.stdout.contains("could hide a secret") && ran.status != 0, "{ran:?}");
    let unpack = "import zlib; print(zlib.decompressobj().decompress(open('packed', 'rb').read()))";
    let unpacked = site.scratch.bash(&format!("touch packed; python3 -c \"{unpack}\""));
    assert_eq!(unpacked.stdout, "b''\n");
}

#[test]
fn a_stored_value_cannot_be_fetched_in_ranges() {
    let Some(site) = Site::new(&[], BOUND) else { return };
    let script = r#"part() { curl -sS https://good.test:TLS/stored -r "$@"; }
        for start in 98 110 122; do part $start-$((start + 11)); done; echo
        { part 0-114; part 115-; echo; part 0-120; part -111; echo; part 0-1,5-9; } | tr -s '<>'; echo
        part 232- -w '%{http_code} %header{content-range}\n'"#;
    site.prints(
        script,
        "<<$API_TOKEN>>\n<$API_TOKEN>\n<$API_TOKEN>\n<$API_TOKEN>\n416 bytes */232\n",
    );
}

#[test]
fn an_event_arrives_before_the_next_is_sent() {
    let Some(site) = Site::new(&[], BOUND) else { return };
    let script =
        r#"get -N https://good.test:TLS/events | { read -r first; : > seen; echo "$first"; cat; }"#;
    site.prints(script, "$API_TOKEN\nend\n");
}

#[test]
fn the_messages_of_a_websocket_are_masked_across_fragments() {
    let Some(site) = Site::new(&[], BOUND) else { return };
    let script = r#"python3 -c 'import http.client, os
link = http.client.HTTPSConnection("127.0.0.1", 1023); link.set_tunnel("good.test:TLS")
link.request("GET", "/socket", headers={
    "Upgrade": "websocket", "Connection": "upgrade", "Authorization": os.environ["API_TOKEN"]})
reader = link.sock.makefile("rb")
while reader.readline().strip(): pass
link.sock.send(b"hi")
while head := reader.read(2): print(head[0], reader.read(head[1]).decode())'"#;
    site.prints(script, "1 \n137 \n128 $API_TOKENhi\n");
}
