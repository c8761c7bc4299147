"""SmolLM2-135M-Instruct safetensors -> GGUF (Q8_0), no torch. Needs: gguf numpy huggingface_hub."""

import json
import sys
from functools import partial
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

get = partial(hf_hub_download, "HuggingFaceTB/SmolLM2-135M-Instruct")
c, tok, tc = (json.loads(Path(get(f)).read_bytes()) for f in ("config.json", "tokenizer.json", "tokenizer_config.json"))
H, KV, N = c["num_attention_heads"], c["num_key_value_heads"], c["num_hidden_layers"]
w = gguf.GGUFWriter(sys.argv[1], "llama")
w.add_block_count(N)
w.add_context_length(c["max_position_embeddings"])
w.add_embedding_length(c["hidden_size"])
w.add_feed_forward_length(c["intermediate_size"])
w.add_head_count(H)
w.add_head_count_kv(KV)
w.add_rope_freq_base(c["rope_theta"])
w.add_layer_norm_rms_eps(c["rms_norm_eps"])
vocab = sorted(tok["model"]["vocab"], key=tok["model"]["vocab"].get)
special = {t["id"] for t in tok["added_tokens"] if t["special"]}
w.add_tokenizer_model("gpt2")
w.add_tokenizer_pre("smollm")
w.add_token_list(vocab)
w.add_token_types([3 if i in special else 1 for i in range(len(vocab))])
w.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tok["model"]["merges"]])
w.add_bos_token_id(c["bos_token_id"])
w.add_eos_token_id(c["eos_token_id"])
w.add_add_bos_token(False)
w.add_chat_template(tc["chat_template"])
raw = np.memmap(get("model.safetensors"), np.uint8, "r")
n = int(raw[:8].view("<u8")[0])
names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, N)
Q8 = gguf.GGMLQuantizationType.Q8_0
for k, m in json.loads(bytes(raw[8 : 8 + n])).items():
    if k == "__metadata__":
        continue
    a, b = m["data_offsets"]  # bfloat16 -> float32
    x = (np.array(raw[8 + n + a : 8 + n + b]).view("<u2").astype("<u4") << 16).view("<f4").reshape(m["shape"])
    if h := (H if "q_proj" in k else KV if "k_proj" in k else 0):  # rotary layout
        x = x.reshape(h, 2, -1, x.shape[1]).swapaxes(1, 2).reshape(x.shape)
    name = names.get_name(k, try_suffixes=(".weight",))
    if x.ndim == 1:
        w.add_tensor(name, x)
    else:
        w.add_tensor(name, gguf.quants.quantize(x, Q8), raw_dtype=Q8)
w.write_header_to_file()
w.write_kv_data_to_file()
w.write_tensors_to_file()
w.close()
