version: v2
inputs:
  - directory: ../../protos
plugins:
  - local: protoc-gen-es
    out: generated
    opt: [target=ts, import_extension=js]
