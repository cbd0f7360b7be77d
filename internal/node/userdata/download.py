# Usage: download.py ARCH FILE
# Fetches the boot program from S3 with the instance's role. Python is the one
# tool that cloud-init guarantees, and RHEL 8's is 3.6.
import hashlib, hmac, json, os, sys, time
from urllib.parse import quote, urlsplit
from urllib.request import ProxyHandler, Request, build_opener, urlopen

with open("/run/nodewake/node.json", encoding="utf-8") as f:
    build = json.load(f)["boot_programs"][sys.argv[1]]
imds = (os.environ.get("AWS_EC2_METADATA_SERVICE_ENDPOINT") or "http://169.254.169.254").rstrip("/")

def ask(path, headers, method="GET"):
    request = Request(imds + "/latest/" + path, headers=headers, method=method)
    return build_opener(ProxyHandler({})).open(request, timeout=2).read().decode()

def download():
    token = {"X-aws-ec2-metadata-token": ask("api/token", {"X-aws-ec2-metadata-token-ttl-seconds": "60"}, "PUT")}
    def meta(path):
        return ask("meta-data/" + path, token)
    region, roles = meta("placement/region"), "iam/security-credentials/"
    role = json.loads(meta(roles + meta(roles).split()[0]))

    # A gateway endpoint serves only the regional name, and no certificate covers a bucket with dots.
    bucket, path = build["bucket"], "/" + quote(build["key"], safe="/~")
    base = os.environ.get("AWS_ENDPOINT_URL", "").rstrip("/")
    if base or "." in bucket:
        url = (base or "https://s3.%s.%s" % (region, meta("services/domain"))) + "/" + bucket + path
    else:
        url = "https://%s.s3.%s.%s%s" % (bucket, region, meta("services/domain"), path)

    # Signature version 4.
    now, empty = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), hashlib.sha256().hexdigest()
    headers = {"host": urlsplit(url).netloc, "x-amz-content-sha256": empty, "x-amz-date": now, "x-amz-security-token": role["Token"]}
    names = sorted(headers)
    lines = ["GET", urlsplit(url).path, ""] + [n + ":" + headers[n] for n in names] + ["", ";".join(names), empty]
    scope = [now[:8], region, "s3", "aws4_request"]
    text = "\n".join(["AWS4-HMAC-SHA256", now, "/".join(scope), hashlib.sha256("\n".join(lines).encode()).hexdigest()])
    key = ("AWS4" + role["SecretAccessKey"]).encode()
    for part in scope + [text]:
        key = hmac.new(key, part.encode(), "sha256").digest()
    headers["authorization"] = "AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s" % (
        role["AccessKeyId"], "/".join(scope), ";".join(names), key.hex())
    data = urlopen(Request(url, headers=headers), timeout=10).read()
    with open(sys.argv[2], "wb") as f:
        f.write(data)

# Any error may pass: a new role takes some seconds to work.
for pause in (0.2, 0.5, 1, 2, 4, 8, 16, 0):
    try:
        download()
        sys.exit(0)
    except Exception as error:
        print("nodewake: s3://%s/%s: %s" % (build["bucket"], build["key"], error), file=sys.stderr)
        time.sleep(pause)
sys.exit(1)
